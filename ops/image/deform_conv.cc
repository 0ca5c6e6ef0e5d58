// A convolution whose patches are sampled at displaced points, a block of positions at a time.
#include <array>
#include <cmath>

#include "graph/error_bound.h"
#include "numeric/balls.h"
#include "numeric/convert.h"
#include "numeric/float_datapath.h"
#include "ops/image/stencils.h"
#include "ops/window/conv.h"

namespace goldref {
namespace {

constexpr int kOffsetInput = 2;
constexpr int kBiasInput = 3;
constexpr int kMaskInput = 4;
constexpr Index kBlock = 120;  // positions; whole panels of the product on every target

class DeformedPatches {
 public:
  DeformedPatches(const DeformConvNode& node, const Operands& io)
      : io_(io),
        x_(asFloats(io.workers(), io.input(0))),
        strides_(rowMajorStrides(x_.shape())),
        groups_(node.offsetGroups) {
    for (int i = 2; i < x_.rank(); ++i) {
      const WindowAxis& axis = axes_.emplace_back(node.window.resolve(i - 2, x_.shape()[i], io.input(1).shape()[i]));
      taps *= axis.kernel;
      positions *= axis.output;
    }
  }

  // [channel, tap, position], in float32 unless the input is float64.
  [[nodiscard]] Tensor sample(Index image, Range block) const {
    const Index channels = x_.shape()[1] / groups_;
    Tensor patches(x_.dtype(), {x_.shape()[1], taps, block.count});
    std::array<double, kBlock> mask;
    mask.fill(1);
    Stencils stencils;
    for (Index group = 0; group < groups_ && channels > 0; ++group) {
      const Source planes = Source::of(x_, image * strides_[0] + group * channels * strides_[1]);
      for (Index tap = 0; tap < taps; ++tap) {
        const Index field = (image * groups_ + group) * taps + tap;
        findStencils(field, tap, block, stencils);
        if (io_.hasInput(kMaskInput))
          widen(Source::of(io_.input(kMaskInput), field * positions + block.begin), block.count, mask.data());
        stencils.applyToPlanes(planes, strides_[1], channels, [&](Index channel, double* samples) {
          for (Index i = 0; i < block.count; ++i) samples[i] *= mask[i];
          narrow(samples,
                 Sink::of(patches).part({((group * channels + channel) * taps + tap) * block.count, block.count}));
        });
      }
    }
    return patches;
  }

  Index taps = 1;
  Index positions = 1;

 private:
  // `field` counts the taps of every group of every image.
  void findStencils(Index field, Index tap, Range block, Stencils& stencils) const {
    const Index rank = std::ssize(axes_);
    std::vector<double> places(rank * block.count);
    for (Index i = rank, inner = 1; i-- > 0; tap /= axes_[i].kernel, inner *= axes_[i].output) {
      double* const along = &places[i * block.count];
      widen(Source::of(io_.input(kOffsetInput), (field * rank + i) * positions + block.begin), block.count, along);
      for (Index j = 0; j < block.count; ++j)
        along[j] +=
            static_cast<double>(axes_[i].sourceOf((block.begin + j) / inner % axes_[i].output, tap % axes_[i].kernel));
    }
    stencils.clear();
    std::vector<Taps> sides(rank);
    for (Index j = 0; j < block.count; ++j) {
      for (Index i = 0; i < rank; ++i) {
        sides[i].clear();
        const double place = places[i * block.count + j];
        const bool isInside = place > -1 && place < static_cast<double>(axes_[i].input);
        if (!isInside) continue;
        const double whole = std::floor(place);
        forLinearNeighbours(static_cast<Index>(whole), place - whole, [&](Index index, double weight) {
          if (index >= 0 && index < axes_[i].input) addTap(sides[i], index * strides_[2 + i], weight);
        });
      }
      stencils.addProduct(sides);
    }
  }

  const Operands& io_;
  Tensor x_;
  Shape strides_;
  Index groups_;
  std::vector<WindowAxis> axes_;
};

void deformConv(const DeformConvNode& node, Operands& io) {
  reportLostCoordinates(io, io.input(kOffsetInput), "offset", true);
  const Tensor& w = io.input(1);
  const Sink y = Sink::of(io.output(0));
  const DeformedPatches deformed(node, io);
  const Index positions = deformed.positions;
  const Index maps = w.shape()[0] / node.groups;
  const Index depth = w.shape()[1] * deformed.taps;
  const Index blocks = ceilDivide(positions, kBlock);
  const double cycles = kBlock * static_cast<double>(depth * node.groups) * (8 + static_cast<double>(maps) / 8);
  io.workers().share(io.input(0).shape()[0] * blocks, cycles, [&](Range range) {
    for (Index task = range.begin; task < range.end(); ++task) {
      const Index image = task / blocks;
      const Index first = task % blocks * kBlock;
      const Index columns = std::min(kBlock, positions - first);
      const Tensor patches = deformed.sample(image, {first, columns});
      Product product{.a = {Source::of(w), {maps, depth}, {depth, 1}},
                      .b = {Source::of(patches), {depth, columns}, {columns, 1}},
                      .out = y.part({image * w.shape()[0] * positions + first, w.shape()[0] * columns}),
                      .outRowStride = positions,
                      .batch = node.groups};
      if (io.hasInput(kBiasInput)) product.c = {Source::of(io.input(kBiasInput)), {maps, 1}, {columns, 0}};
      product.basesOf = [&](Index group) {
        return Product::Bases{group * maps * depth, group * depth * columns, group * maps, group * maps * positions};
      };
      multiply(Workers::callerOnly(), product, io.datapath());
    }
  });
}

template <int Rank, DType T>
struct OpDeformConv final : DeformConvNode {
  void eval(Operands& io) const override { deformConv(*this, io); }
};

}  // namespace

void DeformConvNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& w = v.input(1);
  const Dim channels = x.hasRank() && x.rank() > 1 ? x[1] : Dim();
  require(offsetGroups > 0 && *channels.orElse(0) % offsetGroups == 0, "conv.group",
          "{} input channels do not split into {} groups of offsets", channels.text(), offsetGroups);
  const std::optional<Dims> shape =
      checkedConvShape(*this, x, w, v.hasInput(kBiasInput) ? &v.input(kBiasInput) : nullptr);
  v.setOutput(0, x.dtype, shape);
  if (!shape) return;

  const Dim taps = w.hasRank() ? productOf(std::span(w.dims()).subspan(2)) : Dim();
  const auto requireField = [&](int input, std::string_view name, Index perTap) {
    Dims expected = *shape;
    expected[1] = taps * offsetGroups * perTap;
    require(v.input(input).mayHaveShape(expected), "conv.offsets", "the {} has shape {}, but must be {}", name,
            v.input(input).shapeText(), toText(expected));
  };
  requireField(kOffsetInput, "offset", std::ssize(*shape) - 2);
  if (v.hasInput(kMaskInput)) requireField(kMaskInput, "mask", 1);
}

ErrorBound DeformConvNode::errorBound(const Evaluation& e) const { return compoundBound(e); }

GOLDREF_INSTANTIATE(DeformConvNode, OpDeformConv, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
