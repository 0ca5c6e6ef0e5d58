#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/image/stencils.h"
#include "ops/indexing/parts.h"

namespace goldref {
namespace {

using Padding = GridSampleNode::Padding;

// One spatial axis of the input.
class GridAxis {
 public:
  GridAxis(const GridSampleNode& node, Index length, Index stride) : node_(node), length_(length), stride_(stride) {}

  // None if the sample is zero.
  void findTaps(double normalized, Taps& taps) const {
    taps.clear();
    const double x = coordinateOf(normalized);
    if (std::isnan(x) || length_ == 0) return;
    const auto add = [&](Index index, double weight) {
      if (index < 0 || index >= length_) {
        if (node_.padding == Padding::Zeros) return;
        index = node_.padding == Padding::Border ? std::clamp<Index>(index, 0, length_ - 1) : reflected(index);
      }
      addTap(taps, index * stride_, weight);
    };
    if (node_.interpolation == Interpolation::Nearest) return add(static_cast<Index>(std::rint(x)), 1.0);
    const double whole = std::floor(x);
    if (node_.interpolation == Interpolation::Linear)
      return forLinearNeighbours(static_cast<Index>(whole), x - whole, add);
    forCubicNeighbours(static_cast<Index>(whole), x - whole, -0.75, add);
  }

 private:
  [[nodiscard]] double coordinateOf(double normalized) const {
    const auto length = static_cast<double>(length_);
    if (std::abs(normalized) > 1) {
      // Reflections repeat every 4, and beyond 16 every tap is padding.
      normalized =
          node_.padding == Padding::Reflection ? std::fmod(normalized, 4) : std::clamp(normalized, -16.0, 16.0);
    }
    return node_.alignsCorners ? (normalized + 1) * (length - 1) / 2 : ((normalized + 1) * length - 1) / 2;
  }

  // The mirrors stand on the outer elements if the corners are aligned, and else just outside them.
  [[nodiscard]] Index reflected(Index index) const {
    if (length_ == 1) return 0;
    const Index period = 2 * (node_.alignsCorners ? length_ - 1 : length_);
    const Index phase = index - floorDivide(index, period) * period;
    return phase < length_ ? phase : period - phase - (node_.alignsCorners ? 0 : 1);
  }

  const GridSampleNode& node_;
  Index length_;
  Index stride_;
};

// Calls sample(image, positions, stencils) for chunks of positions that cover the grid.
void forEachChunkOfGrid(const GridSampleNode& node, Operands& io,
                        FunctionRef<void(Index, Range, const Stencils&)> sample) {
  const Shape& x = io.input(0).shape();
  const Tensor& grid = io.input(1);
  const Index rank = grid.shape().back();
  const Index positions = grid.size() / rank / x[0];
  const Index chunks = ceilDivide(positions, kChunk);
  const Shape strides = rowMajorStrides(x);
  std::vector<GridAxis> axes;
  for (Index i = 0; i < rank; ++i) axes.emplace_back(node, x[2 + i], strides[2 + i]);

  const auto cycles = static_cast<double>(std::min(positions, kChunk) * (10 + x[1]) * 8);
  io.workers().share(x[0] * chunks, cycles, [&](Range range) {
    std::vector<double> points(kChunk * rank);
    std::vector<Taps> taps(rank);
    Stencils stencils;
    for (Index task = range.begin; task < range.end(); ++task) {
      const Index image = task / chunks;
      const Index first = task % chunks * kChunk;
      const Range chunk{first, std::min(kChunk, positions - first)};
      widen(Source::of(grid, (image * positions + first) * rank), chunk.count * rank, points.data());
      stencils.clear();
      for (Index point = 0; point < chunk.count; ++point) {
        for (Index i = 0; i < rank; ++i) axes[i].findTaps(points[(point + 1) * rank - 1 - i], taps[i]);
        stencils.addProduct(taps);
      }
      sample(image, chunk, stencils);
    }
  });
}

// The tensors of these two are [images, channels, positions].
void pick(const GridSampleNode& node, Operands& io, const Tensor& x, Tensor& y) {
  const Index channels = x.shape()[1];
  forEachChunkOfGrid(node, io, [&](Index image, Range chunk, const Stencils& stencils) {
    std::array<Index, kChunk> offsets;
    for (Index i = 0; i < chunk.count; ++i) offsets[i] = stencils[i].empty() ? -1 : stencils[i][0].offset;
    visitWidth(x.dtype(), [&]<class E>(std::type_identity<E>) {
      for (Index plane = image * channels; plane < (image + 1) * channels; ++plane) {
        const E* const from = x.elements<E>().data() + plane * x.shape()[2];
        E* const to = y.elements<E>().data() + plane * y.shape()[2] + chunk.begin;
        for (Index i = 0; i < chunk.count; ++i) to[i] = offsets[i] < 0 ? E{} : from[offsets[i]];
      }
    });
  });
}

// Truncation would turn a rounding error into a whole step: a flat image of 200 would be sampled as 199.
double snappedToWhole(double value) {
  const double whole = std::rint(value);
  return std::abs(value - whole) <= std::abs(whole) * 0x1p-44 ? whole : value;
}

void blend(const GridSampleNode& node, Operands& io, const Tensor& x, Tensor& y) {
  const Tensor floats = asFloats(io.workers(), x);
  const Index channels = x.shape()[1];
  const Index size = x.shape()[2];
  forEachChunkOfGrid(node, io, [&](Index image, Range chunk, const Stencils& stencils) {
    stencils.applyToPlanes(
        Source::of(floats, image * channels * size), size, channels, [&](Index channel, double* values) {
          const Sink out = Sink::of(y).part({(image * channels + channel) * y.shape()[2] + chunk.begin, chunk.count});
          if (kFloatTypes.contains(out.dtype)) return narrow(values, out);
          std::transform(values, values + out.count, values, snappedToWhole);
          convert({DType::Float64, values}, out);
        });
  });
}

Tensor asPlanes(const Tensor& tensor) {
  const AxisSplit split = splitAround(tensor.shape(), 1, 2);
  return tensor.reshaped({split.outer, split.length, split.inner});
}

void gridSample(const GridSampleNode& node, Operands& io) {
  reportLostCoordinates(io, io.input(1), "grid", node.padding != Padding::Reflection);
  const Tensor x = asPlanes(io.input(0));
  Tensor y = asPlanes(io.output(0));
  if (node.interpolation == Interpolation::Nearest) return pick(node, io, x, y);
  if (!hasTwoParts(x.dtype())) return blend(node, io, x, y);

  // Each part is a channel of its own.
  const Index channels = 2 * x.shape()[1];
  const Index positions = y.shape()[2];
  const Tensor split = transposed(io.workers(), partsOf(x), std::array{0, 1, 3, 2});
  Tensor sampled(split.dtype(), {x.shape()[0], channels, positions});
  blend(node, io, split.reshaped({x.shape()[0], channels, x.shape()[2]}), sampled);
  Tensor parts = partsOf(y);
  gatherStrided(io.workers(), sampled, {{channels * positions, 2 * positions, 1, positions}}, parts);
}

template <int Rank, DType T>
struct OpGridSample final : GridSampleNode {
  void eval(Operands& io) const override { gridSample(*this, io); }
};

}  // namespace

void GridSampleNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& grid = v.input(1);
  requireBlendable(x.dtype, interpolation);
  if (!x.hasRank() && !grid.hasRank()) return v.setOutput(0, x.dtype);
  const Dims xDims = x.hasRank() ? x.dims() : Dims(grid.rank());
  const Dims gridDims = grid.hasRank() ? grid.dims() : Dims(x.rank());
  const Index rank = std::ssize(xDims);
  require(gridDims.size() == xDims.size() && (isOnlyPlanar ? rank == 4 : rank > 2), "grid.rank",
          "input {} and grid {} must have one rank, of {}", toText(xDims), toText(gridDims),
          isOnlyPlanar ? "4" : "at least 3");
  require(gridDims[0].mayBe(xDims[0]) && gridDims.back().mayBe(rank - 2), "grid.shape",
          "grid {} must have the batch of input {}, and {} coordinates for each point", toText(gridDims), toText(xDims),
          rank - 2);
  Dims shape{xDims[0].orElse(gridDims[0]), xDims[1]};
  shape.insert(shape.end(), gridDims.begin() + 1, gridDims.end() - 1);
  require(padding == Padding::Zeros || !productOf(xDims).is(0) || productOf(shape).mayBe(0), "sample.empty",
          "the input {} has no border to pad an output of shape {} with", toText(xDims), toText(shape));
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(GridSampleNode, OpGridSample, Stepped, AnyRank, kSampledTypes)

}  // namespace goldref
