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

void readGroupNorm(NodeReader& r, GroupNormNode& node) {
  dtypeOfOnnx(r.integer("stash_type").value_or(1), "attribute 'stash_type'");
  node.epsilon = r.real("epsilon").value_or(kEpsilon);
  node.groups = r.integer("num_groups");
  node.scalesWholeGroups = r.version() < 21;
}

}  // namespace

std::vector<Lowering> normalizeLowerings() {
  return {
      row<BatchNormNode, readBatchNorm>("BatchNormalization"),
      row<GroupNormNode, readGroupNorm>("GroupNormalization"),
      row<GroupNormNode, readGroupNorm>("InstanceNormalization"),
      row<LayerNormNode, readTrailingNorm>("LayerNormalization"),
      row<LogSoftmaxNode, readSoftmax>("LogSoftmax"),
      row<RmsNormNode, readTrailingNorm>("RMSNormalization"),
      row<SoftmaxNode, readSoftmax>("Softmax"),
  };
}

}  // namespace goldref
