// Functions of one variable that need no rounding.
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

template <int Rank, DType T>
struct OpFloor final : FloorNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [](double x) { return std::floor(x); });
  }
};

template <int Rank, DType T>
struct OpCeil final : CeilNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [](double x) { return std::ceil(x); });
  }
};

template <int Rank, DType T>
struct OpRound final : RoundNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [](double x) { return std::rint(x); });
  }
};

template <int Rank, DType T>
struct OpSign final : SignNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [](double x) { return std::isnan(x) ? x : static_cast<int>(x > 0) - static_cast<int>(x < 0); });
  }
};

template <int Rank, DType T>
struct OpThresholdedRelu final : ThresholdedReluNode {
  void eval(Operands& io) const override {
    mapDoubles(io, [alpha = coefficients.alpha](double x) { return x > alpha ? x : 0; });
  }
};

void classify(const ClassifyNode& node, Operands& io) {
  mapDoubles(io, [&](double x) {
    if (std::isfinite(x)) return false;
    if (std::isnan(x)) return node.detectsNan;
    return x < 0 ? node.detectsNegativeInfinity : node.detectsPositiveInfinity;
  });
}

template <int Rank, DType T>
struct OpClassify final : ClassifyNode {
  void eval(Operands& io) const override { classify(*this, io); }
};

}  // namespace

void ClassifyNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, DType::Bool, v.input(0).shape); }

void ClipNode::checkTensorAttributes(Validation& v) const {
  if (v.hasInput(1)) requireScalar(v.input(1), "min");
  if (v.hasInput(2)) requireScalar(v.input(2), "max");
  UnaryNode::checkTensorAttributes(v);
}

GOLDREF_INSTANTIATE(AbsNode, OpAbs, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(CeilNode, OpCeil, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(ClassifyNode, OpClassify, Exact, AnyRank,
                    kFloatTypes | DTypeSet::range(DType::Float8E4M3FN, DType::Float8E5M2FNUZ))
GOLDREF_INSTANTIATE(ClipNode, OpClip, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(FloorNode, OpFloor, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(NegNode, OpNeg, Exact, AnyRank, kFloatTypes | kSignedTypes)
GOLDREF_INSTANTIATE(NotNode, OpNot, Exact, AnyRank, DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReluNode, OpRelu, Exact, AnyRank, kFloatTypes | kSignedTypes)
GOLDREF_INSTANTIATE(RoundNode, OpRound, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SignNode, OpSign, Exact, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(ThresholdedReluNode, OpThresholdedRelu, Exact, AnyRank, kFloatTypes)

}  // namespace goldref
