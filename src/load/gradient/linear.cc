// Derivatives of matrix products, convolutions and pools. A function of shapes that relies on the node's rules also
// takes the shape of its output, or of something made from that, which stays unknown unless those rules have passed.
#include "graph/validation.h"
#include "load/gradient/derivatives.h"
#include "ops/elementwise/nodes.h"
#include "ops/linear/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/window/nodes.h"

namespace goldref::gradient {
namespace {

Term product(Term a, Term b) { return emit<MatMulNode>({a, b}); }

Term reshapedBy(Term x, const std::vector<Term>& inputs, const std::function<Shape(const Shapes&)>& shape) {
  return reshaped(x, listFromShapes(inputs, shape));
}

// Swaps the last two axes, if there are two.
Term swapped(Term x) {
  const Term stack = reshapedBy(x, {x}, [](const Shapes& s) {
    if (s[0].size() < 2) return Shape{elementCount(s[0]), 1, 1};
    const AxisSplit split = splitAround(s[0], std::ssize(s[0]) - 2, std::ssize(s[0]) - 1);
    return Shape{split.outer, split.length, split.inner};
  });
  return reshapedBy(transposed(stack, {0, 2, 1}), {x}, [](const Shapes& s) {
    Shape shape = s[0];
    if (shape.size() >= 2) std::swap(shape.end()[-2], shape.back());
    return shape;
  });
}

// As a matrix whose columns are the last axis.
Term tall(Term x) {
  return reshapedBy(x, {x}, [](const Shapes& s) {
    const int last = std::max(static_cast<int>(s[0].size()) - 1, 0);
    const AxisSplit split = splitAround(s[0], last, last);
    return Shape{split.outer, split.inner};
  });
}

void differentiateMatMul(Backward& b) {
  const Term left = b.inputs[0];
  const Term right = b.inputs[1];
  // A vector on the left is a row, and one on the right a column. The product lacks those axes.
  const auto asMatrices = [](Term x, bool isLeft) {
    return reshapedBy(x, {x}, [isLeft](const Shapes& s) {
      Shape shape = s[0];
      while (shape.size() < 2) shape.insert(isLeft ? shape.begin() : shape.end(), 1);
      return shape;
    });
  };
  const Term a = asMatrices(left, true);
  const Term c = asMatrices(right, false);
  const Term g = reshapedBy(b.byOutputs[0], {b.outputs[0], left, right}, [](const Shapes& s) {
    Shape shape = s[0];
    if (s[2].size() == 1) shape.push_back(1);
    if (s[1].size() == 1) shape.insert(shape.end() - 1, 1);
    return shape;
  });
  b.give(0, [&] { return reshaped(summedLike(product(g, swapped(c)), a), shapeOf(left)); });
  b.give(1, [&] { return reshaped(summedLike(product(swapped(a), g), c), shapeOf(right)); });
}

void differentiateGemm(const GemmNode& node, Backward& b) {
  const auto scaledProduct = [&](Term left, bool transposeLeft, Term right, bool transposeRight) {
    GemmNode gemm;
    gemm.alpha = node.alpha;
    gemm.transposeA = transposeLeft;
    gemm.transposeB = transposeRight;
    gemm.takesAnyRank = true;
    return emit({left, right}, gemm);
  };
  const auto oriented = [&](Term x) { return node.transposeA ? swapped(x) : x; };
  const Term g = b.byOutputs[0];
  b.give(0, [&] { return oriented(scaledProduct(g, false, b.inputs[1], !node.transposeB)); });
  b.give(1, [&] {
    const Term a = tall(oriented(b.inputs[0]));
    return node.transposeB ? scaledProduct(tall(g), true, a, false) : scaledProduct(a, true, tall(g), false);
  });
  b.give(2, [&] { return node.readsC ? node.beta * summedLike(g, b.inputs[2]) : filled(0, b.inputs[2]); });
}

std::vector<WindowAxis> axesOf(const Window& window, const Shape& x, const Shape& kernel) {
  std::vector<WindowAxis> axes;
  for (std::size_t axis = 0; axis < kernel.size(); ++axis)
    axes.push_back(window.resolve(axis, x[2 + axis], kernel[axis]));
  return axes;
}

// For each tap and each output position, 1 + the spatial position that it reads, or 0 for padding.
Tensor tapTable(const std::vector<WindowAxis>& axes) {
  Index taps = 1;
  Index outputs = 1;
  for (const WindowAxis& axis : axes) {
    taps = checkedMultiply(taps, axis.kernel);
    outputs = checkedMultiply(outputs, axis.output);
  }
  const auto entry = [&](Index tap, Index output) -> Index {
    Index position = 0;
    Index stride = 1;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      const Index source = axis->sourceOf(output % axis->output, tap % axis->kernel);
      if (source < 0 || source >= axis->input) return 0;
      position += source * std::exchange(stride, stride * axis->input);
      output /= axis->output;
      tap /= axis->kernel;
    }
    return 1 + position;
  };
  Tensor table(DType::Int64, {taps, outputs});
  for (Index i = 0; i < table.size(); ++i) table.elements<Index>()[i] = entry(i / outputs, i % outputs);
  return table;
}

// [batch, channels, taps, output positions]
Term patchesOf(Term x, Term table) {
  const Term images =
      reshapedBy(x, {x, table}, [](const Shapes& s) { return Shape{s[0][0], s[0][1], splitAround(s[0], 0, 2).inner}; });
  GatherNode gather;
  gather.axis = 2;
  return emit({emit<PadNode>({images, constant(*x.tape, listTensor({0, 0, 1, 0, 0, 0}))}), table}, gather);
}

// In each group, the convolution is a product of the weights and the patches.
void differentiateConv(const ConvNode& node, Backward& b) {
  const Term x = b.inputs[0];
  const Term w = b.inputs[1];
  const std::vector<Term> all{x, w, b.outputs[0]};
  const Term table = fromShapes(all, [window = node.window](const Shapes& s) {
    return tapTable(axesOf(window, s[0], {s[1].begin() + 2, s[1].end()}));
  });
  const Index groups = node.groups;
  const auto termsOf = [](const Shapes& s) { return splitAround(s[1], 0, 1).inner; };
  const auto outputsOf = [](const Shapes& s) { return splitAround(s[2], 0, 2).inner; };
  const Term g = reshapedBy(b.byOutputs[0], all,
                            [=](const Shapes& s) { return Shape{s[0][0], groups, s[1][0] / groups, outputsOf(s)}; });
  const Term weights = reshapedBy(w, all, [=](const Shapes& s) { return Shape{groups, s[1][0] / groups, termsOf(s)}; });

  b.give(0, [&] { return summedAt(product(swapped(weights), g), patchesOf(positionsOf(x), table), x); });
  b.give(1, [&] {
    const Term patches = reshapedBy(patchesOf(x, table), all,
                                    [=](const Shapes& s) { return Shape{s[0][0], groups, termsOf(s), outputsOf(s)}; });
    return reshaped(summedLike(product(g, swapped(patches)), weights), shapeOf(w));
  });
  b.give(2, [&] { return reshaped(summed(g, constant(*g.tape, listTensor({0, 3}))), shapeOf(b.inputs[2])); });
}

void differentiateMaxPool(MaxPoolNode node, Backward& b) {
  const Term x = b.inputs[0];
  node.columnMajorIndices = false;
  const Term indices = emit(std::make_shared<MaxPoolNode>(node), {x}, 2).back();
  b.give(0, [&] { return summedAt(b.byOutputs[0], indices + constant(*x.tape, listTensor({1})), x); });
}

void differentiateAveragePool(const AveragePoolNode& node, Backward& b) {
  const Term x = b.inputs[0];
  const Term g = b.byOutputs[0];
  const std::vector<Term> all{x, b.outputs[0]};
  const auto axesFor = [window = node.window](const Shapes& s) { return axesOf(window, s[0], window.kernel); };
  const Term positions =
      patchesOf(positionsOf(x), fromShapes(all, [=](const Shapes& s) { return tapTable(axesFor(s)); }));
  const Term divisors = listFromShapes(all, [=, countsPadding = node.countsPadding](const Shapes& s) {
    const std::vector<double> counts = divisorsOf(axesFor(s), countsPadding);
    return Shape(counts.begin(), counts.end());
  });
  const Term perWindow = reshapedBy(
      g, {b.outputs[0]}, [](const Shapes& s) { return Shape{s[0][0], s[0][1], 1, splitAround(s[0], 0, 2).inner}; });
  b.give(0, [&] {
    return summedAt(expanded(castLike(wide(perWindow) / wide(divisors), g), shapeOf(positions)), positions, x);
  });
}

}  // namespace

bool differentiateLinear(Backward& b) {
  const auto hasChannelsFirst = [](const auto* node) {
    return node != nullptr && node->window.layout == ChannelAxis::First;
  };
  if (b.as<MatMulNode>() != nullptr) {
    differentiateMatMul(b);
  } else if (const auto* const gemm = b.as<GemmNode>()) {
    differentiateGemm(*gemm, b);
  } else if (const auto* const conv = b.as<ConvNode>(); hasChannelsFirst(conv)) {
    differentiateConv(*conv, b);
  } else if (const auto* const maxPool = b.as<MaxPoolNode>(); hasChannelsFirst(maxPool)) {
    differentiateMaxPool(*maxPool, b);
  } else if (const auto* const averagePool = b.as<AveragePoolNode>(); hasChannelsFirst(averagePool)) {
    differentiateAveragePool(*averagePool, b);
  } else {
    return false;
  }
  return true;
}

}  // namespace goldref::gradient
