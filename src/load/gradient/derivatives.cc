// In each formula x is the first input, y the first output, and g the derivative of the target by y.
#include "load/gradient/derivatives.h"

#include <numbers>
#include <numeric>

#include "graph/validation.h"
#include "ops/elementwise/nodes.h"
#include "ops/gradient/nodes.h"
#include "ops/indexing/nodes.h"
#include "ops/movement/nodes.h"
#include "ops/normalize/nodes.h"
#include "ops/reduce/nodes.h"
#include "ops/shape/nodes.h"

namespace goldref::gradient {
namespace {

template <class... Nodes>
bool isOneOf(const GraphNode& node) {
  return (... || (nodeAs<Nodes>(node) != nullptr));
}

Term isPositive(Term x) { return emit<GreaterNode>({x, number(0, x)}); }
Term isEqual(Term a, Term b) { return emit<EqualNode>({a, b}); }

// Left out for a node that is no function of one variable.
Term byOnlyInput(const Backward& b) {
  constexpr double kHalfSqrt2 = std::numbers::sqrt2 / 2;
  const Term x = b.inputs[0];
  const Term y = b.outputs[0];
  const Term g = b.byOutputs[0];
  const auto erfSlope = [](Term z) { return 2 * std::numbers::inv_sqrtpi * emit<ExpNode>({-(z * z)}); };
  if (b.as<AbsNode>() != nullptr) return where(isPositive(x), g, keptWhere(isPositive(-x), -g));
  if (b.as<CastNode>() != nullptr) return castLike(g, x);
  if (b.as<CosNode>() != nullptr) return -(g * emit<SinNode>({x}));
  if (b.as<ErfNode>() != nullptr) return g * erfSlope(x);
  if (b.as<ExpNode>() != nullptr) return g * y;
  if (b.as<Expm1Node>() != nullptr) return g * emit<ExpNode>({x});
  if (b.as<LogNode>() != nullptr) return g / x;
  if (b.as<Log1pNode>() != nullptr) return g / (number(1, x) + x);
  if (b.as<NegNode>() != nullptr) return -g;
  if (b.as<ReciprocalNode>() != nullptr) return -(g * (y * y));
  if (b.as<ReluNode>() != nullptr) return keptWhere(isPositive(x), g);
  if (b.as<SigmoidNode>() != nullptr) return g * (y * (1 - y));
  if (b.as<SinNode>() != nullptr) return g * emit<CosNode>({x});
  if (b.as<SoftplusNode>() != nullptr) return g * emit<SigmoidNode>({x});
  if (b.as<SqrtNode>() != nullptr) return g / (y + y);
  if (b.as<TanhNode>() != nullptr) return g * (1 - y * y);
  if (const auto* const leaky = b.as<LeakyReluNode>()) return where(isPositive(x), g, leaky->coefficients.alpha * g);
  if (const auto* const gelu = b.as<GeluNode>(); gelu != nullptr && !gelu->usesTanh) {
    const Term z = kHalfSqrt2 * x;
    return g * (0.5 * ((number(1, x) + emit<ErfNode>({z})) + z * erfSlope(z)));
  }
  return {};
}

// The whole derivative goes to the first input that has the result's value.
void giveToChosen(Backward& b, const std::vector<std::size_t>& order) {
  Term rest = b.byOutputs[0];
  for (const std::size_t i : order) {
    if (!b.input(i)) continue;
    const Term isChosen = isEqual(b.inputs[i], b.outputs[0]);
    b.give(i, [&] { return summedLike(keptWhere(isChosen, rest), b.inputs[i]); });
    rest = where(isChosen, number(0, rest), rest);
  }
}

bool differentiateBroadcast(Backward& b) {
  const Term x = b.inputs[0];
  const Term w = b.input(1);
  const Term y = b.outputs[0];
  const Term g = b.byOutputs[0];
  const auto give = [&](std::size_t i, FunctionRef<Term()> formula) {
    b.give(i, [&] { return summedLike(formula(), b.inputs[i]); });
  };
  if (isOneOf<AddNode, SumNode>(*b.node)) {
    for (std::size_t i = 0; i < b.inputs.size(); ++i) give(i, [&] { return g; });
  } else if (b.as<SubNode>() != nullptr) {
    give(0, [&] { return g; });
    give(1, [&] { return -g; });
  } else if (b.as<MulNode>() != nullptr) {
    give(0, [&] { return g * w; });
    give(1, [&] { return g * x; });
  } else if (b.as<DivNode>() != nullptr) {
    give(0, [&] { return g / w; });
    give(1, [&] { return -(g * (y / w)); });
  } else if (b.as<PowNode>() != nullptr) {
    // x^0 and 0^w are constant where the general formulas give 0 times infinity.
    const auto unlessZero = [](Term test, Term slope) {
      return where(isEqual(test, number(0, test)), number(0, slope), slope);
    };
    const Term power = castLike(w, x);
    give(0, [&] { return g * unlessZero(power, power * emit<PowNode>({x, power - number(1, x)})); });
    give(1, [&] { return castLike(g * unlessZero(y, y * emit<LogNode>({x})), w); });
  } else if (b.as<WhereNode>() != nullptr) {
    give(1, [&] { return keptWhere(x, g); });
    give(2, [&] { return where(x, number(0, g), g); });
  } else if (isOneOf<MaxNode, MinNode>(*b.node)) {
    std::vector<std::size_t> order(b.inputs.size());
    std::ranges::iota(order, 0);
    giveToChosen(b, order);
  } else {
    return false;
  }
  return true;
}

// The node's reduction, as a sum that keeps its axes.
Term summedAs(const Backward& b, Term terms) {
  ReduceSumNode sum;
  sum.unlisted = b.as<ReduceNode>()->unlisted;
  return emit({terms, b.input(1)}, sum);
}

Term axesOf(const ExponentialNode& node, Term x) {
  return listFromShapes({x}, [axis = node.axis, spansLaterAxes = node.spansLaterAxes](const Shapes& shapes) {
    const int rank = static_cast<int>(shapes[0].size());
    const int first = checkedAxis(axis, rank);
    Shape axes(spansLaterAxes ? rank - first : 1);
    std::ranges::iota(axes, first);
    return axes;
  });
}

Term byLogSoftmaxInput(Term y, Term g, Term axes) { return g - emit<ExpNode>({y}) * summed(g, axes); }

// The loss is linear in the log-probabilities. Those of a stand-in tell each sample's weight, and which one it reads.
Term byLogProbabilities(const LossNode& loss, const Backward& b) {
  const Term x = b.inputs[0];
  LikelihoodLossNode eachSample;
  eachSample.reduction = LossNode::Reduction::None;
  eachSample.ignoredLabel = loss.ignoredLabel;
  const Term weights = emit({filled(-1, x), b.inputs[1], b.input(2)}, eachSample);
  CastNode toIndex;
  toIndex.to = DType::Int64;
  const Term positions = emit({emit({-wide(positionsOf(x)), b.inputs[1]}, eachSample)}, toIndex);
  Term shares = b.byOutputs[0] * weights;
  if (loss.reduction == LossNode::Reduction::Mean)
    shares = castLike(wide(shares) / emit<ReduceSumNode>({wide(weights)}), x);
  return summedAt(-shares, positions, x);
}

// Runs the node on positions in place of input i, and on zeros in place of the other data. That tells where each
// element of the outputs came from.
Term byMovedInput(const Backward& b, std::size_t i, std::size_t dataCount) {
  std::vector<Term> inputs = b.inputs;
  for (std::size_t k = 0; k < dataCount; ++k)
    inputs[k] = expanded(constant(*inputs[k].tape, listTensor({0}).reshaped({})), shapeOf(inputs[k]));
  inputs[i] = positionsOf(b.inputs[i]);
  std::shared_ptr<const GraphNode> node = b.node;
  if (const auto* const pad = b.as<PadNode>()) {
    auto withZeros = std::make_shared<PadNode>(*pad);
    withZeros->constant.reset();
    node = withZeros;
    if (inputs.size() > 2) inputs[2] = {};
  }
  Term total;
  const std::vector<Term> positions = emit(node, inputs, b.outputs.size());
  for (std::size_t k = 0; k < positions.size(); ++k) {
    if (!b.byOutputs[k]) continue;
    const Term part = summedAt(b.byOutputs[k], positions[k], b.inputs[i]);
    total = total ? total + part : part;
  }
  return total;
}

}  // namespace

bool differentiateElementwise(Backward& b) {
  if (const auto* const broadcast = b.as<BroadcastNode>()) return !broadcast->axis && differentiateBroadcast(b);
  if (b.as<ClipNode>() != nullptr) {
    giveToChosen(b, {0, 2, 1});
    return true;
  }
  b.byInputs[0] = byOnlyInput(b);
  return static_cast<bool>(b.byInputs[0]);
}

bool differentiateReduction(Backward& b) {
  const Term x = b.inputs[0];
  const Term y = b.outputs[0];
  const Term g = b.byOutputs[0];
  if (const auto* const softmax = b.as<SoftmaxNode>()) {
    b.byInputs[0] = y * (g - summed(g * y, axesOf(*softmax, x)));
  } else if (const auto* const logSoftmax = b.as<LogSoftmaxNode>()) {
    b.byInputs[0] = byLogSoftmaxInput(y, g, axesOf(*logSoftmax, x));
  } else if (const auto* const loss = b.as<LossNode>(); loss != nullptr && !(b.input(2) && b.isNeeded[2])) {
    b.byInputs[0] = byLogProbabilities(*loss, b);
    if (b.as<CrossEntropyLossNode>() == nullptr) return true;
    LogSoftmaxNode overClasses;
    overClasses.axis = 1;
    if (b.byOutputs.size() > 1 && b.byOutputs[1]) b.byInputs[0] = b.byInputs[0] + b.byOutputs[1];
    b.byInputs[0] = byLogSoftmaxInput(emit({x}, overClasses), b.byInputs[0], axesOf(overClasses, x));
  } else if (isOneOf<ReduceSumNode, ReduceMeanNode, ReduceMaxNode, ReduceMinNode>(*b.node)) {
    const Term kept = shapeOf(summedAs(b, x));
    const auto sizeOf = [](Term term) { return wide(emit<SizeNode>({term})); };
    // A count is exact in float64 only.
    const auto sharedAmong = [&](Term count) { return castLike(wide(reshaped(g, kept)) / count, g); };
    if (b.as<ReduceSumNode>() != nullptr) {
      b.byInputs[0] = expanded(reshaped(g, kept), shapeOf(x));
    } else if (b.as<ReduceMeanNode>() != nullptr) {
      b.byInputs[0] = expanded(sharedAmong(sizeOf(x) / sizeOf(y)), shapeOf(x));
    } else {
      const Term isExtreme = isEqual(x, reshaped(y, kept));
      b.byInputs[0] = keptWhere(isExtreme, sharedAmong(summedAs(b, wide(isExtreme))));
    }
  }
  return static_cast<bool>(b.byInputs[0]);
}

bool differentiateMovement(Backward& b) {
  const Term x = b.inputs[0];
  const Term g = b.byOutputs[0];
  if (isOneOf<IdentityNode, GradientNode>(*b.node)) {
    for (std::size_t i = 0; i < b.inputs.size(); ++i) b.give(i, [&] { return b.byOutputs[i]; });
  } else if (isOneOf<ReshapeNode, FlattenNode, SqueezeNode, UnsqueezeNode>(*b.node)) {
    b.give(0, [&] { return reshaped(g, shapeOf(x)); });
  } else if (b.as<ExpandNode>() != nullptr) {
    b.give(0, [&] { return summedLike(g, x); });
  } else if (b.as<ConcatNode>() != nullptr) {
    for (std::size_t i = 0; i < b.inputs.size(); ++i) b.give(i, [&] { return byMovedInput(b, i, b.inputs.size()); });
  } else if (isOneOf<TransposeNode, SliceNode, GatherNode, SplitNode, PadNode, GatherElementsNode, GatherNdNode,
                     TileNode, TriluNode, DepthBlockNode>(*b.node)) {
    b.give(0, [&] { return byMovedInput(b, 0, 0); });
    if (b.as<PadNode>() == nullptr) return true;
    b.give(2, [&] {
      const Term isPadding = emit(b.node, {filled(0, x), b.inputs[1], number(1, x), b.input(3)}, 1).front();
      return summedLike(keptWhere(isPositive(isPadding), g), b.inputs[2]);
    });
  } else if (b.as<SumAtNode>() != nullptr) {
    const Term flat = reshaped(g, constant(*g.tape, listTensor({-1})));
    const Term afterZero = emit<PadNode>({flat, constant(*g.tape, listTensor({1, 0}))});
    b.give(0, [&] { return reshaped(emit<GatherNode>({afterZero, b.inputs[1]}), shapeOf(x)); });
  } else {
    return false;
  }
  return true;
}

bool variesWith(const GraphNode& node, std::size_t input) {
  if (const auto* const cast = nodeAs<CastNode>(node))
    return input == 0 && kAllFloatTypes.contains(cast->to.value_or(DType::Float32));
  return !isOneOf<PredicateNode, ShapeNode, SizeNode, FromShapesNode, PositionsNode>(node);
}

}  // namespace goldref::gradient
