// Activations that round. Each is a rational function of its inputs, whose one division comes last, or one of an
// exponential, which is irrational unless all its steps are exact. So the last tier ends.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "numeric/arithmetic.h"
#include "ops/elementwise/rounded.h"

namespace goldref {
namespace {

// Adding +0 turns -0 into +0, and changes nothing else.
template <Reals R>
struct Elu {
  R operator()(const R& x) const { return ifNegative(x + 0, expm1(x) * c.alpha, x); }

  Coefficients c;
};

template <Reals R>
struct Selu {
  R operator()(const R& x) const { return ifNegative(x, expm1(x) * c.alpha + 0, x) * c.gamma; }

  Coefficients c;
};

// max(0, x) + min(0, alpha (e^(x / alpha) - 1)). Whatever alpha is, the inner term has the sign of x.
template <Reals R>
struct Celu {
  R operator()(const R& x) const { return ifNegative(x + 0, expm1(x / c.alpha) * c.alpha, x) + 0; }

  Coefficients c;
};

template <Reals R>
struct HardSigmoid {
  R operator()(const R& x) const { return clamp(x * c.alpha + c.beta, 0, 1); }

  Coefficients c;
};

// x max(0, min(1, x/6 + 1/2)). The first clamp gives -infinity its limit.
template <Reals R>
struct HardSwish {
  R operator()(const R& x) const { return clamp(x, -3, HUGE_VAL) * clamp(x + 3, 0, 6) * sixth; }

  Ratio<R> sixth{1, 6};
};

// ln(1 + e^x). The outer abs tells a ball that a vanishing result is +0.
template <Reals R>
struct Softplus {
  R operator()(const R& x) const { return abs(ifNegative(x, 0, x) + log1p(exp(-abs(x)))); }
};

// x / (1 + |x|), which from 2^60 on rounds to its limit.
template <Reals R>
struct Softsign {
  R operator()(const R& input) const {
    const R x = clamp(input, -0x1p60, 0x1p60);
    return x / (abs(x) + 1);
  }
};

// x tanh ln(1 + e^x) = x n / (n + 2), where n = e^x (e^x + 2). Below -1000 that rounds to -0, and above 64 to x.
template <Reals R>
struct Mish {
  R operator()(const R& input) const {
    const R x = clamp(input, -1000, HUGE_VAL);
    const R power = exp(clamp(x, -HUGE_VAL, 64));
    const R n = power * (power + 2);
    return x * n / (n + 2);
  }
};

// x sigmoid(alpha x). Where the sigmoid is below e^-4000, no two finite factors lift it off zero, so only the sign of x
// counts. That gives an infinite x its limit.
template <Reals R>
struct Swish {
  R operator()(const R& x) const {
    const R u = x * c.alpha;
    return ifNegative(u + 4000, ifNegative(x, -1, 1), x) * Sigmoid<R>()(u);
  }

  Coefficients c;
};

template <Reals R>
struct Shrink {
  R operator()(const R& x) const {
    const R edge = threshold + 0.0;
    return ifNegative(x + edge, x + bias, ifNegative(edge - x, x - bias, 0));
  }

  double threshold;
  double bias;
};

template <class Node, template <class> class Function>
struct Activation {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      evaluate<Function>(io.workers(), io.input(0), io.output(0), this->coefficients);
    }
  };
};

void swiGlu(const SwiGluNode& node, Operands& io) {
  const std::array inputs{io.input(0), io.input(1)};
  const auto gated = [&]<class R>(const R& gate, const R& value) { return Swish<R>{node.coefficients}(gate)*value; };
  forEachBroadcastRun(io.workers(), inputs, io.output(0), 10,
                      [&](Sources in, const Sink& out) { roundEach(out, gated, in[0], in[1]); });
}

template <int Rank, DType T>
struct OpSwiGlu final : SwiGluNode {
  void eval(Operands& io) const override { swiGlu(*this, io); }
};

// The product is exact unless x is a float64, and then it is the result.
void leak(Sources in, const Sink& out) { zipDoubles(in, out, &scaleNegatives); }

template <int Rank, DType T>
struct OpLeakyRelu final : LeakyReluNode {
  void eval(Operands& io) const override {
    forEachPart(io.workers(), io.input(0), io.output(0), 1, [&](const Source& x, const Sink& y) {
      leak(std::array{x, Source{DType::Float64, &coefficients.alpha, 0}}, y);
    });
  }
};

template <int Rank, DType T>
struct OpPRelu final : PReluNode {
  void eval(Operands& io) const override {
    using E = Storage<T>;
    forEachBroadcastRun(alignedFor(io.input(0).rank(), io.input(1).rank()), io, 2, [](Sources in, const Sink& out) {
      if constexpr (kFloatTypes.contains(T)) {
        leak(in, out);
      } else {
        zipIntegers<E>(in, out,
                       [](E x, E slope) { return static_cast<std::make_unsigned_t<E>>(x) * (x > 0 ? 1 : slope); });
      }
    });
  }
};

// A whole number, or one as far out of every integer type's range. Not for NaN.
__int128_t wideInteger(double whole) { return static_cast<__int128_t>(std::clamp(whole, -0x1p100, 0x1p100)); }

// x + offset, truncated.
__int128_t truncatedSum(__int128_t x, double offset) {
  const __int128_t floored = x + wideInteger(std::floor(offset));
  return floored < 0 && offset != std::floor(offset) ? floored + 1 : floored;
}

template <class Integer>
void shrinkIntegers(const ShrinkNode& node, Operands& io) {
  using Limits = std::numeric_limits<Integer>;
  const __int128_t edge = wideInteger(std::isnan(node.threshold) ? HUGE_VAL : std::floor(node.threshold));
  const Source in = Source::of(io.input(0));
  const Sink out = Sink::of(io.output(0));
  for (Index i = 0; i < out.count; ++i) {
    const __int128_t x = in.at<Integer>(i);  // NOLINT(bugprone-signed-char-misuse): a number
    const bool isOutside = x < -edge || x > edge;
    const __int128_t y = isOutside && !std::isnan(node.bias) ? truncatedSum(x, x < -edge ? node.bias : -node.bias) : 0;
    out.at<Integer>(i) = static_cast<Integer>(std::clamp<__int128_t>(y, Limits::min(), Limits::max()));
    if (isOutside && (std::isnan(node.bias) || out.at<Integer>(i) != y) && io.findings.empty()) {
      io.reportUnpredictable("shrink.range", fmt::format("element {} has no value in {}", i, out.dtype));
    }
  }
}

template <int Rank, DType T>
struct OpShrink final : ShrinkNode {
  void eval(Operands& io) const override {
    if constexpr (kFloatTypes.contains(T)) {
      evaluate<Shrink>(io.workers(), io.input(0), io.output(0), threshold, bias);
    } else {
      shrinkIntegers<Storage<T>>(*this, io);
    }
  }
};

void checkGateAndValue(Validation& v) {
  const TensorInfo& gate = v.input(0);
  const TensorInfo& value = v.input(1);
  if (!v.allHaveRank()) return v.setOutput(0, gate.dtype, gate.hasRank() ? gate.shape : value.shape);
  require(value.mayHaveShape(gate.dims()), "broadcast.equal", "shapes {} and {} must be equal", gate.shapeText(),
          value.shapeText());
  v.setOutput(0, gate.dtype, broadcast(gate.dims(), value.dims()));
}

}  // namespace

void GeGluNode::checkTensorAttributes(Validation& v) const { checkGateAndValue(v); }
void SwiGluNode::checkTensorAttributes(Validation& v) const { checkGateAndValue(v); }

PReluNode PReluNode::alignedFor(int inputRank, int slopeRank) const {
  PReluNode aligned = *this;
  if (listsChannels && inputRank >= 2 && slopeRank == 1) aligned.axis = 1;
  return aligned;
}

void PReluNode::checkTensorAttributes(Validation& v) const {
  if (!v.allHaveRank()) return v.setOutput(0, v.input(0).dtype, v.input(0).shape);
  alignedFor(v.input(0).rank(), v.input(1).rank()).BroadcastNode::checkTensorAttributes(v);
}

GOLDREF_INSTANTIATE(CeluNode, Activation<CeluNode, Celu>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(EluNode, Activation<EluNode, Elu>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(HardSigmoidNode, Activation<HardSigmoidNode, HardSigmoid>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(HardSwishNode, Rounded<HardSwishNode, HardSwish>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LeakyReluNode, OpLeakyRelu, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MishNode, Rounded<MishNode, Mish>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(PReluNode, OpPRelu, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)
GOLDREF_INSTANTIATE(SeluNode, Activation<SeluNode, Selu>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(ShrinkNode, OpShrink, RoundedOnce, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(SoftplusNode, Rounded<SoftplusNode, Softplus>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SoftsignNode, Rounded<SoftsignNode, Softsign>::Op, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SwiGluNode, OpSwiGlu, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SwishNode, Activation<SwishNode, Swish>::Op, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
