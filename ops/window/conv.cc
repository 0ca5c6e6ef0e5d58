// Convolution, as a product of the weights and the input's patches. The patches are offsets, never a copy.
#include "ops/window/conv.h"

#include "numeric/float_datapath.h"
#include "ops/op.h"

namespace goldref {
namespace {

Matrix transposed(Matrix matrix) {
  std::swap(matrix.rows, matrix.columns);
  return matrix;
}

void convolve(const ConvNode& node, Operands& io) {
  withConvProduct(io.workers(), node,
                  {io.input(0), io.input(1), io.hasInput(2) ? &io.input(2) : nullptr, 0, io.output(0)},
                  [&](const Product& product) { multiply(io.workers(), product, io.datapath()); });
}

template <int Rank, DType T>
struct OpConv final : ConvNode {
  void eval(Operands& io) const override { convolve(*this, io); }
};

}  // namespace

void withConvProduct(const Workers& workers, const ConvNode& node, const ConvOperands& operands,
                     FunctionRef<void(const Product&)> evaluate) {
  const Tensor& x = operands.x;
  const Tensor& w = operands.w;
  const AxisRoles roles(node.window.layout, x.rank());
  const bool channelsFirst = weightsAreRows(node);
  const Patches patches(workers, node.window, roles.spatialOf(w.shape()), x, operands.padding);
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
      .out = Sink::of(operands.y),
      .outRowStride = channelsFirst ? positions : maps * groups,
      .batch = x.shape()[0] * groups,
      .aIsPadded = !channelsFirst};
  if (operands.bias != nullptr) product.c = {Source::of(*operands.bias), {maps, 1}, {positions, 0}};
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
  evaluate(product);
}

std::optional<Dims> checkedConvShape(const ConvNode& node, const TensorInfo& x, const TensorInfo& w,
                                     const TensorInfo* bias) {
  const Window& window = node.window;
  const Index groups = node.groups;
  require(groups > 0, "conv.group", "group must be positive, not {}", groups);
  if (!x.hasRank() && !w.hasRank()) return std::nullopt;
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
  if (bias != nullptr) {
    require(bias->mayHaveShape({maps}), "conv.bias", "the bias has shape {}, but there are {} output channels",
            bias->shapeText(), maps.text());
  }
  Dims shape = window.checkedOutputShape(xDims, kernel);
  shape[roles.channel] = maps;
  return shape;
}

void ConvNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  v.setOutput(0, x.dtype, checkedConvShape(*this, x, v.input(1), v.hasInput(2) ? &v.input(2) : nullptr));
}

GOLDREF_INSTANTIATE(ConvNode, OpConv, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
