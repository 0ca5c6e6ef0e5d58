// Correct rounding: evaluate a formula with an error bound, and again more precisely wherever the bound leaves two
// candidates.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/dtypes.h"
#include "core/function_ref.h"
#include "numeric/formula.h"

namespace goldref {

// How many elements this process has passed on to each of the slower tiers.
struct TierCounts {
  std::int64_t secondLook;    // sums of products that the norm bound left open
  std::int64_t doubleDouble;  // not counting float64, which starts there
  std::int64_t mpfr;
  std::int64_t longMpfr;  // past the first precision
};
TierCounts tierCounts();
void countSecondLooks(Index elements);

// The elements of an output that no tier has decided yet.
class Undecided {
 public:
  explicit Undecided(const Sink& out) : out_(out), all_{0, out.count} {}

  [[nodiscard]] bool any() const { return all_.count > 0 || !some_.empty(); }

  // Runs one tier, where evaluate(range) gives the values of a chunk of the output.
  template <Reals R>
  void refine(FunctionRef<R(Range)> evaluate);

  // Calls attempt() at rising precisions of Intervals, until it leaves nothing undecided.
  void escalate(FunctionRef<void()> attempt);

 private:
  Sink out_;
  Range all_;  // until the first tier has run
  std::vector<Range> some_;
};

// Fills `out` with exact values, each rounded once to nearest-even. formula.operator()<R>() computes what the elements
// share, and returns a function from a Range of the output to its values as an R.
//
// The last tier ends if each exact value is irrational, which a high enough precision tells from every midpoint, or
// else comes out as a point. So a formula must not compute a rational value through inexact steps. Each formula says
// why it does not.
template <class Formula>
void roundOnce(const Sink& out, const Formula& formula) {
  Undecided undecided(out);
  const auto attempt = [&]<class R>() {
    if (undecided.any()) undecided.refine<R>(formula.template operator()<R>());
  };
  if (kFloatTypes.contains(out.dtype)) {
    if (out.dtype != DType::Float64) attempt.template operator()<Balls<1>>();
    attempt.template operator()<Balls<2>>();
  }
  if (undecided.any()) undecided.escalate([&] { attempt.template operator()<Intervals>(); });
}

// The same for an elementwise function of the sources.
template <class Function, class... Sources>
void roundEach(const Sink& out, const Function& function, const Sources&... sources) {
  roundOnce(out, [&]<class R>() { return [&](Range range) -> R { return function(R::load(sources, range)...); }; });
}

}  // namespace goldref
