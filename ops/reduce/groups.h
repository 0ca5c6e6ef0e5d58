// The loop that every reduction shares.
#pragma once

#include "core/positions.h"
#include "numeric/arithmetic.h"
#include "numeric/rounding.h"
#include "ops/op.h"
#include "ops/reduce/nodes.h"

namespace goldref {

// The input as one group of terms for each output.
class Groups {
 public:
  Groups(const ReduceNode& node, Operands& io);

  [[nodiscard]] Index size() const { return terms_.size(); }
  [[nodiscard]] const Sink& outputs() const { return y_; }

  // The terms of one output, in row-major order.
  [[nodiscard]] Source along(Index output) const { return terms_.in(x_.shifted(starts_[output])); }

  // One term of each output from `first` on.
  [[nodiscard]] Source across(Index term, Index first) const {
    return starts_.in(x_.shifted(terms_[term])).from(first);
  }

  void forEach(FunctionRef<void(Index output)> visit) const;

  // A batch is one output if its group is long and lies close together, so that vectors run along it. Else it is a
  // chunk of outputs, and vectors run across.
  void forEachBatch(FunctionRef<void(Range batch)> visit) const;

  // Combines each group into an element of `out`. `identity` is the result for no terms.
  void fold(Arithmetic operation, double identity, const Sink& out) const;

  // Sums each group as a datapath does, and divides by `divisor`. Returns false, having done nothing, if sums are
  // exact.
  [[nodiscard]] bool sumStepwise(double divisor) const;

  // For each output of the batch, the sum of a function of its terms.
  template <Reals R, class Function>
  [[nodiscard]] R sum(Range batch, const Function& function) const {
    if (batch.count == 1) {
      return sumAlong<R>(size(),
                         [&, terms = along(batch.begin)](Range part) { return function(R::load(terms, part)); });
    }
    return sumAcross<R>(size(), [&](Index i) { return function(R::load(across(i, batch.begin), {0, batch.count})); });
  }

  // Rounds the outputs once, where formula.operator()<R>(batch) gives their values.
  template <class Formula>
  void round(const Formula& formula) const {
    forEachBatch([&](Range batch) {
      roundOnce(y_.part(batch), [&]<class R>() {
        return [&](Range part) -> R { return formula.template operator()<R>({batch.begin + part.begin, part.count}); };
      });
    });
  }

 private:
  const Workers& workers_;
  const Datapath& datapath_;
  Source x_;
  Sink y_;
  Positions starts_;
  Positions terms_;
};

}  // namespace goldref
