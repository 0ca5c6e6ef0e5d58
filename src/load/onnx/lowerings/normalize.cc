#include "load/onnx/lowerings.h"
#include "ops/normalize/nodes.h"

namespace goldref {
namespace {

// The default of every normalisation, as its float attribute holds it.
constexpr double kEpsilon = 1e-5F;

void readSoftmax(NodeReader& r, ExponentialNode& node) {
  node.axis = r.integer("axis").value_or(-1);
  node.spansLaterAxes = r.version() < 13;
}

void readBatchNorm(NodeReader& r, BatchNormNode& node) {
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.momentum = r.real("momentum").value_or(0);
  // Until opset 7, `spatial` chose only which elements a training batch's statistics cover.
  const bool isSpatial = r.flag("spatial", true);
  const bool hasStatistics = r.hasOutput(1) || r.hasOutput(2) || r.hasOutput(3) || r.hasOutput(4);
  node.isTraining = r.version() < 7 ? !r.flag("is_test") : r.flag("training_mode", hasStatistics);
  node.isPerActivation = !isSpatial && (r.version() >= 7 || node.isTraining);
}

// stash_type is a least precision, which an exact result meets.
void readTrailingNorm(NodeReader& r, TrailingNormNode& node) {
  node.axis = r.integer("axis").value_or(-1);
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.statisticsType = dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
}

void readSimplifiedNorm(NodeReader& r, TrailingNormNode& node) {
  if (r.hasOutput(1)) fail(Status::Unsupported, "support.feature", "goldref does not evaluate the output inv_std_var");
  readTrailingNorm(r, node);
}

void readGroupNorm(NodeReader& r, GroupNormNode& node) {
  dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.groups = r.integer("num_groups");
  node.scalesWholeGroups = r.version() < 21;
}

void readLpNorm(NodeReader& r, LpNormNode& node) {
  readAxis(r, node);
  node.p = r.integer("p").value_or(2);
  require(node.p == 1 || node.p == 2, "attribute.value", "p is {}, but must be 1 or 2", node.p);
}

void readMeanVarianceNorm(NodeReader& r, MeanVarianceNormNode& node) {
  node.axes = r.integers("axes").value_or(Shape());
  // The text of opset 13 has the constant 10^-9, and that of opset 9 none.
  const bool isConstant = r.version() == 13;
  node.epsilon = isConstant ? 1 : r.real("epsilon").value_or(0);
  node.epsilonDivisor = isConstant ? 1e9 : 1;
}

void readLocalResponseNorm(NodeReader& r, LocalResponseNormNode& node) {
  node.alpha = r.real("alpha").value_or(0);
  node.beta = r.real("beta").value_or(0);
  node.bias = r.real("bias").value_or(0);
  node.size = r.integer("size").value_or(0);
  require(node.size > 0, "attribute.value", "size is {}, but must be positive", node.size);
}

void readLoss(NodeReader& r, LossNode& node) {
  using enum LossNode::Reduction;
  node.reduction = r.choice<LossNode::Reduction>("reduction", {{"mean", Mean}, {"none", None}, {"sum", Sum}});
  node.ignoredLabel = r.integer("ignore_index");
}

}  // namespace

std::vector<Lowering> normalizeLowerings() {
  return {
      row<BatchNormNode, readBatchNorm>("BatchNormalization"),
      row<GroupNormNode, readGroupNorm>("GroupNormalization"),
      row<HardmaxNode, readSoftmax>("Hardmax"),
      row<GroupNormNode, readGroupNorm>("InstanceNormalization"),
      row<LocalResponseNormNode, readLocalResponseNorm>("LRN"),
      row<LayerNormNode, readTrailingNorm>("LayerNormalization"),
      row<LogSoftmaxNode, readSoftmax>("LogSoftmax"),
      row<LpNormNode, readLpNorm>("LpNormalization"),
      row<MeanVarianceNormNode, readMeanVarianceNorm>("MeanVarianceNormalization"),
      row<LikelihoodLossNode, readLoss>("NegativeLogLikelihoodLoss"),
      row<RmsNormNode, readTrailingNorm>("RMSNormalization"),
      row<RmsNormNode, readSimplifiedNorm>("SimplifiedLayerNormalization"),
      row<SoftmaxNode, readSoftmax>("Softmax"),
      row<CrossEntropyLossNode, readLoss>("SoftmaxCrossEntropyLoss"),
  };
}

}  // namespace goldref
