#include "load/onnx/lowerings.h"
#include "ops/control/nodes.h"
#include "ops/gradient/nodes.h"

namespace goldref {
namespace {

void readFlexAttention(NodeReader& r, FlexAttentionNode& node) {
  node.scoreModifier = r.subgraph("score_mod");
  node.probabilityModifier = r.subgraph("prob_mod");
  node.scale = r.real("scale");
  const std::optional<Index> code = r.integer("softmax_precision");
  if (!code) return;
  const DType precision = dtypeOfOnnx(*code, "attribute 'softmax_precision'");
  require(kFloatTypes.contains(precision), "attribute.value", "softmax_precision cannot be {}", precision);
  node.softmaxType = precision;
}

void readGradient(NodeReader& r, GradientNode& node) {
  const int differentiated = std::ssize(r.namedValues("xs"));
  node.variableCount = differentiated + std::ssize(r.namedValues("zs"));
  r.namedValues("y");
  require(r.inputCount() == node.variableCount, "node.inputs", "xs and zs name {} tensors, but the node has {} inputs",
          node.variableCount, r.inputCount());
  require(r.outputCount() <= differentiated, "node.outputs", "xs names {} tensors, but the node has {} outputs",
          differentiated, r.outputCount());
}

}  // namespace

std::vector<Lowering> previewLowerings() {
  return {
      row<FlexAttentionNode, readFlexAttention>("FlexAttention", "ai.onnx.preview"),
      row<GradientNode, readGradient>("Gradient", "ai.onnx.preview.training"),
  };
}

}  // namespace goldref
