// Operators that copy rectangular blocks.
#include <algorithm>
#include <cmath>

#include "numeric/convert.h"
#include "ops/movement/nodes.h"
#include "ops/movement/slices.h"

namespace goldref {
namespace {

// The first Tile gives its count and its axis in the data's float type.
std::optional<Index> checkedWholeScalar(Validation& v, int i, std::string_view name) {
  requireScalar(v.input(i), name);
  const Value* const known = v.value(i);
  if (known == nullptr) return std::nullopt;
  const double number = widened(Source::of(known->tensor()), 0);
  require(std::trunc(number) == number, "tile.repeats", "{} is {}, which is not a whole number", name, number);
  return truncatedElements(known->tensor())[0];
}

std::optional<Shape> checkedRepeats(Validation& v) {
  const TensorInfo& x = v.input(0);
  if (!v.hasInput(2)) {
    require(checkedListLength(v.input(1), "repeats").mayBe(x.hasRank() ? x.rank() : Dim()), "tile.repeats",
            "repeats of shape {} must have one entry for each axis of input {}", v.input(1).shapeText(), x.shapeText());
    return v.integers(1);
  }
  const std::optional<Index> tiles = checkedWholeScalar(v, 1, "tiles");
  const std::optional<Index> axis = checkedWholeScalar(v, 2, "axis");
  if (!tiles || !axis || !x.hasRank()) return std::nullopt;
  Shape repeats(x.rank(), 1);
  repeats[checkedAxis(*axis, x.rank())] = *tiles;
  return repeats;
}

// Each axis of the output is two: the repeat, and the position within it.
template <int Rank, DType T>
struct OpTile final : TileNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const Shape strides = rowMajorStrides(x.shape());
    Shape shape;
    Layout from;
    for (int axis = 0; axis < x.rank(); ++axis) {
      shape.insert(shape.end(), {io.outputShape(0)[axis] / x.shape()[axis], x.shape()[axis]});
      from.strides.insert(from.strides.end(), {0, strides[axis]});
    }
    copyStrided(io.workers(), shape, x, from, io.output(0), {rowMajorStrides(shape)});
  }
};

Dims checkedImage(const DepthBlockNode& node, const Validation& v) {
  require(node.blockSize > 0, "attribute.value", "blocksize is {}, but must be positive", node.blockSize);
  return checkedDataDims(v, 4);
}

Dim checkedBlockCount(Dim length, Index block, std::string_view name) {
  if (!length.isKnown()) return {};
  require(*length % block == 0, "blocks.size", "the {} is {}, which is not a multiple of {}", name, *length, block);
  return *length / block;
}

// Both tensors as [batch, channel, y, row in the block, column in the block, x], which makes for long runs.
struct BlockLayouts {
  BlockLayouts(const DepthBlockNode& node, const Shape& deepShape, const Shape& wideShape) {
    const Index block = node.blockSize;
    const Index channels = wideShape[1];
    const Shape d = rowMajorStrides(deepShape);
    const Shape w = rowMajorStrides(wideShape);
    const Index column = node.isChannelOutermost ? d[1] : channels * d[1];
    shape = {deepShape[0], channels, deepShape[2], block, block, deepShape[3]};
    deep.strides = {d[0], node.isChannelOutermost ? block * block * d[1] : d[1], d[2], block * column, column, 1};
    wide.strides = {w[0], w[1], block * w[2], w[2], 1, block};
  }

  Shape shape;
  Layout deep;
  Layout wide;
};

template <int Rank, DType T>
struct OpDepthToSpace final : DepthToSpaceNode {
  void eval(Operands& io) const override {
    const BlockLayouts blocks(*this, io.input(0).shape(), io.outputShape(0));
    copyStrided(io.workers(), blocks.shape, io.input(0), blocks.deep, io.output(0), blocks.wide);
  }
};

template <int Rank, DType T>
struct OpSpaceToDepth final : SpaceToDepthNode {
  void eval(Operands& io) const override {
    const BlockLayouts blocks(*this, io.outputShape(0), io.input(0).shape());
    copyStrided(io.workers(), blocks.shape, io.input(0), blocks.wide, io.output(0), blocks.deep);
  }
};

template <int Rank, DType T>
struct OpCenterCropPad final : CenterCropPadNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    Tensor& y = io.output(0);
    clear(y);
    if (x.size() == 0) return;
    Shape kept;
    Layout from{rowMajorStrides(x.shape())};
    Layout to{rowMajorStrides(y.shape())};
    for (int axis = 0; axis < x.rank(); ++axis) {
      kept.push_back(std::min(x.shape()[axis], y.shape()[axis]));
      from.offset += (x.shape()[axis] - kept.back()) / 2 * from.strides[axis];
      to.offset += (y.shape()[axis] - kept.back()) / 2 * to.strides[axis];
    }
    copyStrided(io.workers(), kept, x, from, y, to);
  }
};

template <int Rank, DType T>
struct OpReverseSequence final : ReverseSequenceNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const Shape strides{x.shape()[1], 1};
    Shape sources = firstIndices(x.shape()[0] * x.shape()[1]);
    for (Index start = 0; const Index length : io.input(1).elements<Index>()) {
      for (Index time = 0; time < length; ++time) {
        sources[start + time * strides[timeAxis]] = start + (length - 1 - time) * strides[timeAxis];
      }
      start += strides[batchAxis];
    }
    const Tensor steps = x.reshaped({std::ssize(sources), x.size() / std::ssize(sources)});
    io.setOutput(0, takeSlices(io.workers(), steps, 0, sources).reshaped(x.shape()));
  }
};

template <int Rank, DType T>
struct OpTrilu final : TriluNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const Index rows = x.shape()[x.rank() - 2];
    const Index columns = x.shape().back();
    const Index diagonal = io.hasInput(1) ? std::clamp(integersOf(io.input(1))[0], -rows, columns) : 0;
    clear(io.output(0));
    const Sink y = Sink::of(io.output(0));
    io.workers().share(x.size() / columns, static_cast<double>(columns + 80) / 4, [&](Range part) {
      for (Index row = part.begin; row < part.end(); ++row) {
        const Index edge = std::clamp<Index>(row % rows + diagonal + (keepsUpper ? 0 : 1), 0, columns);
        const Range kept = keepsUpper ? Range{row * columns + edge, columns - edge} : Range{row * columns, edge};
        copyElements(Source::of(x, kept.begin), y.part(kept));
      }
    });
  }
};

}  // namespace

void TileNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const std::optional<Shape> repeats = checkedRepeats(v);
  if (!repeats) return v.setOutput(0, x.dtype, unknownDims(x.hasRank() ? x.rank() : Dim()));
  require(std::ranges::none_of(*repeats, [](Index count) { return count < 0; }), "tile.repeats",
          "repeats {} must not be negative", toText(*repeats));
  Dims shape = x.shape.value_or(Dims(repeats->size()));
  std::ranges::transform(shape, *repeats, shape.begin(), [](Dim length, Index count) { return length * count; });
  v.setOutput(0, x.dtype, shape);
}

void DepthToSpaceNode::checkTensorAttributes(Validation& v) const {
  const Dims x = checkedImage(*this, v);
  const Dim channels = checkedBlockCount(x[1], checkedMultiply(blockSize, blockSize), "depth");
  v.setOutput(0, v.input(0).dtype, Dims{x[0], channels, x[2] * blockSize, x[3] * blockSize});
}

void SpaceToDepthNode::checkTensorAttributes(Validation& v) const {
  const Dims x = checkedImage(*this, v);
  const Dim height = checkedBlockCount(x[2], blockSize, "height");
  const Dim width = checkedBlockCount(x[3], blockSize, "width");
  v.setOutput(0, v.input(0).dtype, Dims{x[0], x[1] * blockSize * blockSize, height, width});
}

void CenterCropPadNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const std::optional<Dims> listed = checkedListedShape(v, 1);
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  const std::vector<int> changed = checkedAxes(axes.value_or(firstIndices(x.rank())), x.rank());
  const Dims sizes = listed.value_or(Dims(changed.size()));
  require(sizes.size() == changed.size(), "crop.length", "shape {} must have {} entries, one for each axis",
          toText(sizes), changed.size());
  Dims shape = x.dims();
  for (std::size_t i = 0; i < changed.size(); ++i) shape[changed[i]] = sizes[i];
  v.setOutput(0, x.dtype, shape);
}

void ReverseSequenceNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require((batchAxis == 0 && timeAxis == 1) || (batchAxis == 1 && timeAxis == 0), "attribute.value",
          "batch_axis is {} and time_axis is {}, but one must be 0 and the other 1", batchAxis, timeAxis);
  requireDataRank(v, 2);
  const Dims dims = x.shape.value_or(Dims(2));
  require(checkedListLength(v.input(1), "sequence_lens").mayBe(dims[batchAxis]), "reverse.lengths",
          "sequence_lens has shape {}, but the batch has {} sequences", v.input(1).shapeText(), dims[batchAxis].text());
  const Dim steps = dims[timeAxis];
  for (const Index length : v.integers(1).value_or(Shape())) {
    require(length >= 0 && length <= *steps.orElse(length), "reverse.lengths", "length {} is outside [0, {}]", length,
            steps.text());
  }
  v.setOutput(0, x.dtype, x.shape);
}

void TriluNode::checkTensorAttributes(Validation& v) const {
  requireDataRank(v, 2);
  if (v.hasInput(1)) requireScalar(v.input(1), "k");
  v.setOutput(0, v.input(0).dtype, v.input(0).shape);
}

GOLDREF_INSTANTIATE(CenterCropPadNode, OpCenterCropPad, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(DepthToSpaceNode, OpDepthToSpace, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(ReverseSequenceNode, OpReverseSequence, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(SpaceToDepthNode, OpSpaceToDepth, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(TileNode, OpTile, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(TriluNode, OpTrilu, Copied, AnyRank, kAllTypes)

}  // namespace goldref
