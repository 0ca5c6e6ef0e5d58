#include "numeric/rounding.h"

#include <atomic>
#include <utility>

#include "core/fail.h"

namespace goldref {
namespace {

// Products of float64 span 4196 bits, and the formulas square such numbers at most once.
constexpr long kFirstPrecision = 256;
constexpr long kLastPrecision = 65536;

std::atomic<std::int64_t> secondLooks;
std::atomic<std::int64_t> doubleDoubles;
std::atomic<std::int64_t> mpfrs;
std::atomic<std::int64_t> longMpfrs;

Index elementsIn(const std::vector<Range>& ranges) {
  Index count = 0;
  for (const Range& range : ranges) count += range.count;
  return count;
}

}  // namespace

TierCounts tierCounts() { return {secondLooks, doubleDoubles, mpfrs, longMpfrs}; }
void countSecondLooks(Index elements) { secondLooks += elements; }

template <Reals R>
void Undecided::refine(FunctionRef<R(Range)> evaluate) {
  const std::vector<Range> pending = std::exchange(some_, {});
  const auto attempt = [&](Range range) {
    std::array<Index, kChunk> left;
    for (const Range chunk : chunksOf(range, kChunk)) {
      const Index count = evaluate(chunk).roundInto(out_.part(chunk), left.data());
      for (const Index i : std::span(left).first(count)) {
        if (some_.empty() || some_.back().end() != chunk.begin + i) some_.push_back({chunk.begin + i, 0});
        ++some_.back().count;
      }
    }
  };
  attempt(std::exchange(all_, {}));
  for (const Range range : pending) attempt(range);
  if (std::same_as<R, Balls<2>> && !pending.empty()) doubleDoubles += elementsIn(pending);
}

template void Undecided::refine(FunctionRef<Balls<1>(Range)>);
template void Undecided::refine(FunctionRef<Balls<2>(Range)>);
template void Undecided::refine(FunctionRef<Intervals(Range)>);

void Undecided::escalate(FunctionRef<void()> attempt) {
  for (long bits = kFirstPrecision; any(); bits *= 4) {
    if (bits > kLastPrecision) {
      fail(Status::Unsupported, "limit.precision", "{} bits do not decide how an element rounds", kLastPrecision);
    }
    (bits == kFirstPrecision ? mpfrs : longMpfrs) += all_.count + elementsIn(some_);
    const Intervals::Precision precision(bits);
    attempt();
  }
}

}  // namespace goldref
