#include <numeric>

#include "numeric/rounding.h"
#include "ops/gradient/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

template <int Rank, DType T>
struct OpGradient final : GradientNode {
  void eval(Operands& io) const override {
    for (int i = 0; i < io.outputCount(); ++i) io.setOutput(i, io.value(i));
  }
};

template <int Rank, DType T>
struct OpFromShapes final : FromShapesNode {
  void eval(Operands& io) const override {
    std::vector<Shape> shapes;
    for (int i = 0; i < io.inputCount(); ++i) shapes.push_back(io.input(i).shape());
    io.setOutput(0, make(shapes));
  }
};

template <int Rank, DType T>
struct OpPositions final : PositionsNode {
  void eval(Operands& io) const override {
    const std::span<Index> positions = io.output(0).elements<Index>();
    std::ranges::iota(positions, Index{1});
  }
};

// A sum of floats is exact at a high enough precision.
template <int Rank, DType T>
struct OpSumAt final : SumAtNode {
  void eval(Operands& io) const override {
    const std::span<const Index> positions = io.input(1).elements<Index>();
    const Sink y = Sink::of(io.output(0));

    // A counting sort. Afterwards the terms of element i, whose position is i + 1, are order[ends[i], ends[i + 1]).
    std::vector<Index> ends(y.count + 1);
    for (const Index position : positions) ++ends[position];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
    std::vector<Index> order(positions.size());
    for (Index term = 0; const Index position : positions) order[ends[position]++] = term++;

    io.workers().share(y.count, 100, [&](Range part) {
      for (Index i = part.begin; i < part.end(); ++i) {
        const Source terms{T, io.input(0).data(), 1, order.data() + ends[i]};
        roundOnce(y.part({i, 1}), [&]<class R>() {
          return [&](Range) {
            return sumAlong<R>(ends[i + 1] - ends[i], [&](Range some) { return R::load(terms, some); });
          };
        });
      }
    });
  }
};

}  // namespace

void FromShapesNode::checkTensorAttributes(Validation& v) const {
  std::vector<Shape> shapes;
  for (int i = 0; i < v.inputCount(); ++i) {
    const std::optional<Shape> shape = v.input(i).knownShape();
    if (!shape) return v.setOutput(0, DType::Int64);
    shapes.push_back(*shape);
  }
  v.setOutput(0, TensorInfo::holding(make(shapes)));
}

void PositionsNode::checkTensorAttributes(Validation& v) const { v.setOutput(0, DType::Int64, v.input(0).shape); }

void SumAtNode::checkTensorAttributes(Validation& v) const {
  const std::optional<Shape> shape = v.integers(2);
  v.setOutput(0, v.input(0).dtype, shape ? std::optional(dimsOf(*shape)) : std::nullopt);
}

void FloatCastNode::checkTensorAttributes(Validation& v) const {
  const DType dtype = v.input(1).dtype;
  if (dtype != DType::Undefined && !kFloatTypes.contains(dtype))
    fail(Status::Unsupported, "support.derivative", "goldref does not differentiate through a tensor of {}", dtype);
  CastNode::checkTensorAttributes(v);
}

GOLDREF_INSTANTIATE(FromShapesNode, OpFromShapes, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(GradientNode, OpGradient, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(PositionsNode, OpPositions, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SumAtNode, OpSumAt, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
