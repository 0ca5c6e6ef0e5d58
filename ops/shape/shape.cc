#include <algorithm>

#include "ops/op.h"
#include "ops/shape/nodes.h"

namespace goldref {
namespace {

template <class Node>
struct View {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override { io.setOutput(0, io.input(0).reshaped(io.outputShape(0))); }
  };
};

template <class Sizes>
Sizes selectedBy(const ShapeNode& node, const Sizes& sizes) {
  const Index rank = std::ssize(sizes);
  const auto clamped = [&](Index axis) { return std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank); };
  return {sizes.begin() + clamped(node.start), sizes.begin() + std::max(clamped(node.start), clamped(node.end))};
}

template <int Rank, DType T>
struct OpShape final : ShapeNode {
  void eval(Operands& io) const override { io.setOutput(0, listTensor(selectedBy(*this, io.input(0).shape()))); }
};

template <int Rank, DType T>
struct OpSize final : SizeNode {
  void eval(Operands& io) const override { io.output(0).elements<Index>()[0] = io.input(0).size(); }
};

}  // namespace

void ReshapeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const Dim rank = checkedListLength(v.input(1), "shape");
  const std::optional<Shape> target = v.integers(1);
  if (!target) return v.setOutput(0, x.dtype, unknownDims(rank));

  Dims shape = dimsOf(*target);
  Dims rest = x.shape.value_or(Dims(std::max<std::size_t>(shape.size(), 1)));  // of the input: what is not copied
  Dims stated;                                                                 // and the same of the output
  Dim* inferred = nullptr;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Index size = (*target)[axis];
    require(size > -1 || (size == -1 && inferred == nullptr), "reshape.inferred",
            "shape {} may have one -1, and no other negative entry", toText(*target));
    if (size == -1) {
      inferred = &shape[axis];
    } else if (size == 0 && !zeroIsLiteral) {
      require(axis < rest.size(), "reshape.zero", "shape {} copies axis {}, which input {} lacks", toText(*target),
              axis, x.shapeText());
      shape[axis] = rest[axis];
      if (rest[axis].isKnown() || !x.hasRank()) {
        stated.push_back(rest[axis]);
      } else {
        rest[axis] = 1;
      }
    } else {
      stated.emplace_back(size);
    }
  }
  const Dim size = productOf(rest);
  const Dim product = productOf(stated);
  require(inferred == nullptr || !product.is(0), "reshape.inferred", "beside a 0, the -1 in shape {} could be anything",
          toText(*target));
  const bool isKnown = size.isKnown() && product.isKnown();
  // An unknown dimension that was copied may be 0, and then any sizes fit.
  const bool isCertain = isKnown && x.knownShape();
  require(!isCertain || (inferred != nullptr ? *size % *product == 0 : *size == *product), "reshape.size",
          "input {} has {} elements, which do not fill shape {}", x.shapeText(), size.text(), toText(*target));
  if (inferred != nullptr) *inferred = isKnown && *size % *product == 0 ? *size / *product : Dim();
  v.setOutput(0, x.dtype, shape);
}

void FlattenNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank()) return v.setOutput(0, x.dtype, Dims(2));
  require(axis >= -x.rank() && axis <= x.rank(), "axis.range", "axis {} is outside [{}, {}]", axis, -x.rank(),
          x.rank());
  const std::span dims(x.dims());
  const int split = wrapAxis(axis, x.rank());
  v.setOutput(0, x.dtype, Dims{productOf(dims.first(split)), productOf(dims.subspan(split))});
}

void SqueezeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (v.hasInput(1)) checkedListLength(v.input(1), "axes");
  const std::optional<Shape> listed = v.hasInput(1) ? v.integers(1) : Shape();
  if (!x.hasRank() || !listed || (!v.hasInput(1) && !x.knownShape())) return v.setOutput(0, x.dtype);

  const std::vector<int> axes = checkedAxes(*listed, x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool isRemoved = v.hasInput(1) ? std::ranges::contains(axes, axis) : x[axis].is(1);
    require(!isRemoved || x[axis].mayBe(1), "squeeze.size", "axis {} of input {} is not of size 1", axis,
            x.shapeText());
    if (!isRemoved) shape.push_back(x[axis]);
  }
  v.setOutput(0, x.dtype, shape);
}

void UnsqueezeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  // ONNX's own function bodies give one axis as a scalar.
  const Dim count = v.input(1).hasRank() && v.input(1).rank() == 0 ? 1 : checkedListLength(v.input(1), "axes");
  const std::optional<Shape> listed = v.integers(1);
  std::optional<Dims> shape = unknownDims(x.hasRank() ? count + x.rank() : Dim());
  if (shape && listed) {
    for (const int axis : checkedAxes(*listed, static_cast<int>(shape->size()))) (*shape)[axis] = 1;
    for (int next = 0; Dim& dim : *shape) dim = dim.isKnown() ? dim : x[next++];
  }
  v.setOutput(0, x.dtype, shape);
}

void ShapeNode::checkTensorAttributes(Validation& v) const {
  if (!v.input(0).hasRank()) return v.setOutput(0, DType::Int64, Dims(1));
  const TensorInfo selected(DType::Int64, selectedBy(*this, v.input(0).dims()));
  const std::optional<Shape> known = selected.knownShape();
  v.setOutput(0, known ? TensorInfo::holding(listTensor(*known)) : TensorInfo(DType::Int64, Dims{selected.rank()}));
}

void SizeNode::checkTensorAttributes(Validation& v) const {
  const Dim size = v.input(0).hasRank() ? productOf(v.input(0).dims()) : Dim();
  v.setOutput(
      0, size.isKnown() ? TensorInfo::holding(listTensor({*size}).reshaped({})) : TensorInfo(DType::Int64, Dims()));
}

GOLDREF_INSTANTIATE(FlattenNode, View<FlattenNode>::Op, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ReshapeNode, View<ReshapeNode>::Op, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ShapeNode, OpShape, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SizeNode, OpSize, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SqueezeNode, View<SqueezeNode>::Op, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(UnsqueezeNode, View<UnsqueezeNode>::Op, Copied, AnyRank, kAllTypes)

}  // namespace goldref
