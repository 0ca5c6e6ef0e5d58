// What the functions of one variable that round once share.
#pragma once

#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"

namespace goldref {

// 1 / (1 + e^-x), in a form that cannot overflow.
template <Reals R>
struct Sigmoid {
  R operator()(const R& x) const {
    const R small = exp(-abs(x));
    return ifNegative(x, small, 1) / (small + 1);
  }
};

template <Reals R, class Function>
auto appliedTo(const Source& x, const Function& function) {
  return [&x, function](Range range) { return function(R::load(x, range)); };
}

// Function<R> is made from the parameters, once for many elements.
template <template <class> class Function, class... Parameters>
void evaluate(const Workers& workers, const Tensor& input, Tensor& output, const Parameters&... parameters) {
  forEachPart(workers, input, output, 8, [&](const Source& x, const Sink& y) {
    roundOnce(y, [&]<class R>() { return appliedTo<R>(x, Function<R>{parameters...}); });
  });
}

// A function of a 16-bit float is a table, once a tensor is large enough to pay for it.
inline constexpr Index kHalfCodes = 65536;
Tensor everyHalf(DType dtype);
void lookUp(const Tensor& table, Operands& io);

template <template <class> class Function, DType T>
void applyRounded(Operands& io) {
  if constexpr (T == DType::Float16 || T == DType::BFloat16) {
    if (io.input(0).size() >= kHalfCodes) {
      static const Tensor table = [&] {
        Tensor results(T, {kHalfCodes});
        evaluate<Function>(io.workers(), everyHalf(T), results);
        return results;
      }();
      return lookUp(table, io);
    }
  }
  evaluate<Function>(io.workers(), io.input(0), io.output(0));
}

template <class Node, template <class> class Function>
struct Rounded {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override { applyRounded<Function, T>(io); }
  };
};

}  // namespace goldref
