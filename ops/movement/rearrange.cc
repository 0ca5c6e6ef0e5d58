// Operators that copy a strided view.
#include <algorithm>
#include <numeric>

#include "ops/movement/nodes.h"
#include "ops/movement/slices.h"

namespace goldref {
namespace {

std::vector<int> checkedOrder(const TransposeNode& node, int rank) {
  std::vector<int> axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (!node.order) return axes;
  require(std::ranges::is_permutation(*node.order, axes), "transpose.perm",
          "perm {} is not a permutation of the input's {} axes", toText(*node.order), rank);
  return {node.order->begin(), node.order->end()};
}

template <int Rank, DType T>
struct OpTranspose final : TransposeNode {
  void eval(Operands& io) const override {
    io.setOutput(0, transposed(io.workers(), io.input(0), checkedOrder(*this, io.input(0).rank())));
  }
};

template <int Rank, DType T>
struct OpExpand final : ExpandNode {
  void eval(Operands& io) const override { io.setOutput(0, broadcastTo(io.workers(), io.input(0), io.outputShape(0))); }
};

template <int Rank, DType T>
struct OpConstantOfShape final : ConstantOfShapeNode {
  void eval(Operands& io) const override {
    io.setOutput(0, broadcastTo(io.workers(), value.reshaped({}), io.outputShape(0)));
  }
};

template <int Rank, DType T>
struct OpConcat final : ConcatNode {
  void eval(Operands& io) const override {
    Tensor& y = io.output(0);
    const int along = wrapAxis(axis, y.rank());
    Layout place{rowMajorStrides(y.shape())};
    for (int i = 0; i < io.inputCount(); ++i) {
      const Tensor& x = io.input(i);
      copyStrided(io.workers(), x.shape(), x, {rowMajorStrides(x.shape())}, y, place);
      place.offset += x.shape()[along] * place.strides[along];
    }
  }
};

template <int Rank, DType T>
struct OpSplit final : SplitNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const int along = wrapAxis(axis, x.rank());
    Layout place{rowMajorStrides(x.shape())};
    for (int i = 0; i < io.outputCount(); ++i) {
      gatherStrided(io.workers(), x, place, io.output(i));
      place.offset += io.outputShape(i)[along] * place.strides[along];
    }
  }
};

}  // namespace

void TransposeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank() && !order) return v.setOutput(0, x.dtype);
  const Dims dims = x.hasRank() ? x.dims() : Dims(order->size());
  Dims shape;
  for (const int axis : checkedOrder(*this, static_cast<int>(dims.size()))) shape.push_back(dims[axis]);
  v.setOutput(0, x.dtype, shape);
}

void ExpandNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const std::optional<Dims> listed = checkedListedShape(v, 1);
  v.setOutput(0, x.dtype, x.hasRank() && listed ? std::optional(broadcast(x.dims(), *listed)) : std::nullopt);
}

void ConstantOfShapeNode::checkTensorAttributes(Validation& v) const {
  require(value.size() == 1, "constant.value", "value must have one element, but has shape {}", toText(value.shape()));
  v.setOutput(0, value.dtype(), checkedListedShape(v, 0));
}

void ConcatNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& first = v.input(0);
  if (!v.allHaveRank()) return v.setOutput(0, first.dtype);
  const int along = checkedAxis(axis, first.rank());
  Dims shape = first.dims();
  Dim total = 0;
  for (int i = 0; i < v.inputCount(); ++i) {
    const TensorInfo& x = v.input(i);
    shape[along] = Dim();
    require(x.mayHaveShape(shape), "concat.shapes", "input {} of shape {} does not match {} off axis {}", i,
            x.shapeText(), toText(shape), along);
    std::ranges::transform(shape, x.dims(), shape.begin(), &Dim::orElse);
    total = total + x[along];
  }
  shape[along] = total;
  v.setOutput(0, first.dtype, shape);
}

void SplitNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const int parts = v.outputCount();
  const int along = x.hasRank() ? checkedAxis(axis, x.rank()) : 0;
  const Dim length = x.hasRank() ? x[along] : Dim();
  Dims sizes(parts);
  if (v.hasInput(1)) {
    require(checkedListLength(v.input(1), "split").mayBe(parts), "split.count", "split {} must list the {} outputs",
            v.input(1).shapeText(), parts);
    if (const Value* const listed = v.value(1)) {
      const Shape given = truncatedElements(listed->tensor());  // the first opset lists floats
      sizes = dimsOf(given);
      require(std::ranges::min(given) >= 0 && std::accumulate(sizes.begin(), sizes.end(), Dim(0)).mayBe(length),
              "split.sum", "split {} must be sizes that add up to {}", toText(given), length.text());
    }
  } else if (length.isKnown()) {
    const Index size = ceilDivide(*length, parts);
    const Index last = *length - size * (parts - 1);
    require(last == size || (lastMayBeShorter && last >= 0), "split.sum", "{} elements do not split into {} parts",
            *length, parts);
    std::ranges::fill(sizes, size);
    sizes.back() = last;
  }
  for (int i = 0; i < parts; ++i) {
    std::optional<Dims> shape = x.shape;
    if (shape) (*shape)[along] = sizes[i];
    require(v.hasOutput(i), "node.outputs", "output {} is required", i);
    v.setOutput(i, x.dtype, shape);
  }
}

GOLDREF_INSTANTIATE(ConcatNode, OpConcat, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ConstantOfShapeNode, OpConstantOfShape, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ExpandNode, OpExpand, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SplitNode, OpSplit, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(TransposeNode, OpTranspose, Copied, AnyRank, kAllTypes)

}  // namespace goldref
