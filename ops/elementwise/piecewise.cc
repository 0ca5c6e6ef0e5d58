// Functions of one variable that need no rounding.
#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "ops/elementwise/broadcast.h"

namespace goldref {
namespace {

constexpr Index kCachedRun = 2048;  // elements that a second pass still finds in the first-level cache

Source uniform(const Tensor& scalar) { return Source::of(scalar, 0, 0); }

// An integer product wraps, so this negates integers too.
template <int Rank, DType T>
struct OpNeg final : NegNode {
  void eval(Operands& io) const override {
    const Tensor minusOne = scalarTensor(T, -1);
    forEachPart(io.workers(), io.input(0), io.output(0), 0.3,
                [&](const Source& x, const Sink& y) { combine(Arithmetic::Multiply, x, uniform(minusOne), y); });
  }
};

template <int Rank, DType T>
struct OpAbs final : AbsNode {
  void eval(Operands& io) const override {
    if (kUnsignedTypes.contains(T)) return io.setOutput(0, io.input(0));
    const Tensor minusOne = scalarTensor(T, -1);
    forEachPart(io.workers(), io.input(0), io.output(0), 0.5, [&](const Source& x, const Sink& y) {
      combine(Arithmetic::Multiply, x, uniform(minusOne), y);
      combine(Arithmetic::Max, x, {T, y.data}, y);
    });
  }
};

template <int Rank, DType T>
struct OpRelu final : ReluNode {
  void eval(Operands& io) const override {
    const Tensor zero = scalarTensor(T, 0);
    forEachPart(io.workers(), io.input(0), io.output(0), 0.3,
                [&](const Source& x, const Sink& y) { combine(Arithmetic::Max, x, uniform(zero), y); });
  }
};

// Min(max, Max(x, min)), so crossed bounds give max.
template <int Rank, DType T>
struct OpClip final : ClipNode {
  void eval(Operands& io) const override {
    const Tensor low = io.hasInput(1) ? io.input(1) : scalarTensor(T, min.value_or(-largestValue(T)));
    const Tensor high = io.hasInput(2) ? io.input(2) : scalarTensor(T, max.value_or(largestValue(T)));
    forEachPart(io.workers(), io.input(0), io.output(0), 0.5, [&](const Source& x, const Sink& y) {
      for (const Range run : chunksOf({0, y.count}, kCachedRun)) {
        combine(Arithmetic::Max, x.from(run.begin), uniform(low), y.part(run));
        combine(Arithmetic::Min, {T, y.part(run).data}, uniform(high), y.part(run));
      }
    });
  }
};

template <int Rank, DType T>
struct OpNot final : NotNode {
  void eval(Operands& io) const override {
    std::ranges::transform(io.input(0).elements<bool>(), io.output(0).elements<bool>().begin(), std::logical_not());
  }
};

template <class Node, Whole Direction>
struct ToWhole {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      mapDoubles(io, [](std::span<double> values) { roundToWhole(Direction, values); });
    }
  };
};

void takeSigns(std::span<double> values) {
  for (double& x : values) x = std::isnan(x) ? x : std::copysign(x == 0 ? 0.0 : 1.0, x) + 0;
}

template <int Rank, DType T>
struct OpSign final : SignNode {
  void eval(Operands& io) const override { mapDoubles(io, &takeSigns); }
};

template <int Rank, DType T>
struct OpThresholdedRelu final : ThresholdedReluNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [this](std::span<double> values) {
      const double alpha = coefficients.alpha;
      for (double& x : values) x = x > alpha ? x : 0;
    });
  }
};

template <class Bits>
void classifyIeee(ClassifyNode node, const Source& x, const Sink& y) {
  const auto infinity = static_cast<Bits>(formatOf(x.dtype).infinity());
  const auto sign = static_cast<Bits>(formatOf(x.dtype).signBit());
  std::transform(&x.at<Bits>(0), &x.at<Bits>(0) + y.count, &y.at<bool>(0), [&](Bits bits) {
    return (node.detectsNan & ((bits & (sign - 1)) > infinity)) | (node.detectsPositiveInfinity & (bits == infinity)) |
           (node.detectsNegativeInfinity & (bits == (sign | infinity)));
  });
}

void classifyBytes(const ClassifyNode& node, const Source& x, const Sink& y) {
  std::array<bool, 256> verdicts{};
  for (std::uint8_t code = 0; bool& verdict : verdicts) {
    const double value = decodeByteFloat(x.dtype, code++);
    if (std::isnan(value)) verdict = node.detectsNan;
    if (std::isinf(value)) verdict = value < 0 ? node.detectsNegativeInfinity : node.detectsPositiveInfinity;
  }
  for (Index i = 0; i < y.count; ++i) y.at<bool>(i) = verdicts[x.at<std::uint8_t>(i)];
}

template <int Rank, DType T>
struct OpClassify final : ClassifyNode {
  void eval(Operands& io) const override {
    forEachPart(io.workers(), io.input(0), io.output(0), 0.5, [&](const Source& x, const Sink& y) {
      if (bytesOf(T) == 1) return classifyBytes(*this, x, y);
      if (bytesOf(T) == 2) return classifyIeee<std::uint16_t>(*this, x, y);
      bytesOf(T) == 4 ? classifyIeee<std::uint32_t>(*this, x, y) : classifyIeee<std::uint64_t>(*this, x, y);
    });
  }
};

}  // namespace

void ClassifyNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, DType::Bool, v.input(0).shape); }

void ClipNode::checkTensorAttributes(Validation& v) const {
  if (v.hasInput(1)) requireScalar(v.input(1), "min");
  if (v.hasInput(2)) requireScalar(v.input(2), "max");
  UnaryNode::checkTensorAttributes(v);
}

GOLDREF_INSTANTIATE(AbsNode, OpAbs, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(CeilNode, ToWhole<CeilNode, Whole::Above>::Op, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(ClassifyNode, OpClassify, Exact, AnyRank,
                    kFloatTypes | DTypeSet::range(DType::Float8E4M3FN, DType::Float8E5M2FNUZ))
GOLDREF_INSTANTIATE(ClipNode, OpClip, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(FloorNode, ToWhole<FloorNode, Whole::Below>::Op, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(NegNode, OpNeg, Exact, AnyRank, kFloatTypes | kSignedTypes)
GOLDREF_INSTANTIATE(NotNode, OpNot, Exact, AnyRank, DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReluNode, OpRelu, Exact, AnyRank, kFloatTypes | kSignedTypes)
GOLDREF_INSTANTIATE(RoundNode, ToWhole<RoundNode, Whole::NearestEven>::Op, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SignNode, OpSign, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(ThresholdedReluNode, OpThresholdedRelu, Exact, AnyRank, kFloatTypes)

}  // namespace goldref
