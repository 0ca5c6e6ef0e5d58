// Convolution, as a product of the weights and the input's patches. The patches are offsets, never a copy.
#include "numeric/product.h"
#include "ops/op.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

Matrix transposed(Matrix matrix) {
  std::swap(matrix.rows, matrix.columns);
  return matrix;
}

void convolve(const ConvNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const Tensor& w = io.input(1);
  const AxisRoles roles(node.window.layout, x.rank());
  const bool channelsFirst = node.window.layout == ChannelAxis::First;
  const Patches patches(io.workers(), node.window, roles.spatialOf(w.shape()), x, 0);
  const Index groups = node.groups;
  const Index channels = w.shape()[roles.channel];  // of one group, as are the maps
  const Index maps = w.shape()[0] / groups;
  const Index positions = elementCount(patches.outputShape);
  const Index taps = elementCount(patches.tapShape);
  const Index depth = channels * taps;

  // The terms of one output, in the order of the weights.
  Shape termShape = patches.tapShape;
  Shape termStrides = patches.tapStrides;
  termShape.insert(termShape.begin() + roles.channel - 1, channels);
  termStrides.insert(termStrides.begin() + roles.channel - 1, patches.channelStride);

  Product product{
      .a = {Source::of(w), {maps, depth}, {depth, 1}},
      .b = {Source::of(patches.padded), {termShape, termStrides}, {patches.outputShape, patches.outputStrides}},
      .out = Sink::of(io.output(0)),
      .outRowStride = channelsFirst ? positions : maps * groups,
      .batch = x.shape()[0] * groups,
      .aIsPadded = !channelsFirst};
  if (io.hasInput(2)) product.c = {Source::of(io.input(2)), {maps, 1}, {positions, 0}};
  if (!channelsFirst) {
    product.a = transposed(std::exchange(product.b, transposed(product.a)));
    if (product.c) product.c = transposed(*product.c);
  }
  product.basesOf = [&](Index member) {
    const Index image = member / groups;
    const Index group = member % groups;
    const Index weights = group * maps * depth;
    const Index input = image * patches.batchStride + group * channels * patches.channelStride;
    if (channelsFirst) return Product::Bases{weights, input, group * maps, member * maps * positions};
    return Product::Bases{input, weights, group * maps, (image * positions * groups + group) * maps};
  };
  if (patches.isPadded()) {
    product.isPadding = [&](Index row, Index term, Index column) {
      return !(channelsFirst ? patches.sourceOf(column, term % taps) : patches.sourceOf(row, term / channels));
    };
  }
  multiply(io.workers(), product);
}

template <int Rank, DType T>
struct OpConv final : ConvNode {
  void eval(Operands& io) const override { convolve(*this, io); }
};

}  // namespace

void ConvNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const TensorInfo& w = v.input(1);
  require(groups > 0, "conv.group", "group must be positive, not {}", groups);
  if (!x.hasRank() && !w.hasRank()) return v.setOutput(0, x.dtype);
  const Dims xDims = x.hasRank() ? x.dims() : Dims(w.rank());
  const Dims wDims = w.hasRank() ? w.dims() : Dims(x.rank());
  require(xDims.size() == wDims.size() && xDims.size() > 2, "conv.rank",
          "input {} and weights {} must have one rank, of at least 3", toText(xDims), toText(wDims));

  const AxisRoles roles(window.layout, static_cast<int>(xDims.size()));
  const Dims kernel = roles.spatialOf(wDims);
  const Dim maps = wDims[0];
  require(window.kernel.empty() || mayBeEqual(kernel, dimsOf(window.kernel)), "conv.kernel",
          "kernel_shape {} is not that of the weights {}", toText(window.kernel), toText(wDims));
  require(xDims[roles.channel].mayBe(wDims[roles.channel] * groups), "conv.channels",
          "the input has {} channels, but weights {} in {} groups take {}", xDims[roles.channel].text(), toText(wDims),
          groups, (wDims[roles.channel] * groups).text());
  require(!maps.isKnown() || *maps % groups == 0, "conv.group", "{} output channels do not split into {} groups",
          maps.text(), groups);
  if (v.hasInput(2)) {
    require(v.input(2).mayHaveShape({maps}), "conv.bias", "the bias has shape {}, but there are {} output channels",
            v.input(2).shapeText(), maps.text());
  }
  Dims shape = window.checkedOutputShape(xDims, kernel);
  shape[roles.channel] = maps;
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(ConvNode, OpConv, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
