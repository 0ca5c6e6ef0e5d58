// Functions of one variable. But for the algebraic ones, whose steps are exact whenever the result is rational, each
// is transcendental at every argument where it is not a point, so the last tier ends. (For erf that is believed, not
// proved.)
#include <array>
#include <cmath>
#include <limits>

#include "ops/elementwise/rounded.h"

namespace goldref {
namespace {

// Each function holds its constants, which are computed once for many elements.
// clang-format off
template <Reals R> struct Erf { R operator()(const R& x) const { return erf(x); } };
template <Reals R> struct Exp { R operator()(const R& x) const { return exp(x); } };
template <Reals R> struct Expm1 { R operator()(const R& x) const { return expm1(x); } };
template <Reals R> struct Log { R operator()(const R& x) const { return log(x); } };
template <Reals R> struct Log1p { R operator()(const R& x) const { return log1p(x); } };
template <Reals R> struct Reciprocal { R operator()(const R& x) const { return 1 / x; } };
template <Reals R> struct Sqrt { R operator()(const R& x) const { return sqrt(x); } };
// clang-format on

// Every type but float64 overflows well before e^128, and the fast tiers know nothing of powers beyond a double's
// range.
template <class Node, template <class> class Function>
struct Exponential {
  template <Reals R>
  struct Narrow {
    R operator()(const R& x) const { return Function<R>()(clamp(x, -HUGE_VAL, 128)); }
  };

  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      (T == DType::Float64 ? applyRounded<Function, T> : applyRounded<Narrow, T>)(io);
    }
  };
};

// (1 - e^-2x) / (1 + e^-2x), in a form that neither overflows nor cancels.
template <Reals R>
struct Tanh {
  R operator()(const R& x) const {
    const R t = expm1(abs(x) * -2);
    return ifNegative(x, t, -t) / (t + 2);
  }
};

// Below -64 either form of Gelu is negative and above -2^-2900, so it rounds as it does at -64: to -0, its limit.
template <Reals R>
R clampedForGelu(const R& x) {
  return clamp(x, -64, HUGE_VAL);
}

// x/2 (1 + erf(x / sqrt 2)), with erfc so that nothing cancels.
template <Reals R>
struct Gelu {
  R operator()(const R& input) const {
    const R x = clampedForGelu(input);
    return x * 0.5 * erfc(x * slope);
  }

  R slope = -sqrt(R(0.5));
};

// x/2 (1 + tanh u) = x sigmoid(2u), where u = sqrt(2/pi) (x + 0.044715 x^3).
template <Reals R>
struct GeluTanh {
  R operator()(const R& input) const {
    const R x = clampedForGelu(input);
    return x * Sigmoid<R>()(x * (square(x) * cubic + 1) * slope);
  }

  R cubic = R(44715) / 1e6;
  R slope = sqrt(8 / R::pi());
};

template <int Rank, DType T>
struct OpGelu final : GeluNode {
  void eval(Operands& io) const override { (usesTanh ? applyRounded<GeluTanh, T> : applyRounded<Gelu, T>)(io); }
};

// Below -64, no finite value lifts Gelu off zero. An infinite one does, unless the gate is -infinity: so that is told
// from the lowest finite number, and gets its limit exactly.
template <template <class> class Gate>
void geGlu(Operands& io) {
  const std::array inputs{io.input(0), io.input(1)};
  forEachBroadcastRun(io.workers(), inputs, io.output(0), 10, [](Sources in, const Sink& out) {
    roundOnce(out, [&]<class R>() {
      return [&, gate = Gate<R>()](Range range) {
        const R x = R::load(in[0], range);
        const R aboveLowest = clamp(x, -HUGE_VAL, 0) + std::numeric_limits<double>::max();
        return ifNegative(aboveLowest, -0.0, gate(x)) * R::load(in[1], range);
      };
    });
  });
}

template <int Rank, DType T>
struct OpGeGlu final : GeGluNode {
  void eval(Operands& io) const override { (usesTanh ? geGlu<GeluTanh> : geGlu<Gelu>)(io); }
};

}  // namespace

GOLDREF_INSTANTIATE(ErfNode, Rounded<ErfNode, Erf>::Op, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(ExpNode, Exponential<ExpNode, Exp>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(Expm1Node, Exponential<Expm1Node, Expm1>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(GeGluNode, OpGeGlu, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(GeluNode, OpGelu, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(Log1pNode, Rounded<Log1pNode, Log1p>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LogNode, Rounded<LogNode, Log>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(ReciprocalNode, Rounded<ReciprocalNode, Reciprocal>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SigmoidNode, Rounded<SigmoidNode, Sigmoid>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SqrtNode, Rounded<SqrtNode, Sqrt>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(TanhNode, Rounded<TanhNode, Tanh>::Op, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
