#include "load/onnx/lowerings.h"
#include "ops/attention/nodes.h"

namespace goldref {
namespace {

std::optional<Index> readWindow(NodeReader& r, const std::string& name) {
  const Index size = r.integer(name).value_or(-1);
  require(size >= -1, "attribute.value", "{} is {}, but must be at least -1", name, size);
  return size == -1 ? std::nullopt : std::optional(size);
}

void readAttention(NodeReader& r, AttentionNode& node) {
  node.queryHeads = r.integer("q_num_heads");
  node.keyHeads = r.integer("kv_num_heads");
  node.scale = r.real("scale");
  node.softcap = r.real("softcap").value_or(0);
  node.isCausal = r.flag("is_causal");
  node.leftWindow = readWindow(r, "left_window_size");
  node.rightWindow = readWindow(r, "right_window_size");
  node.padsMask = r.version() >= 24;
  const Index mode = r.integer("qk_matmul_output_mode").value_or(0);
  require(mode >= 0 && mode <= 3, "attribute.value", "qk_matmul_output_mode is {}, but must be in [0, 3]", mode);
  node.shownStage = static_cast<AttentionNode::Stage>(mode);
  const Index code = r.integer("softmax_precision").value_or(1);
  node.leastSoftmaxType = dtypeOfCode(code);
  require(kFloatTypes.contains(node.leastSoftmaxType), "attribute.value",
          "softmax_precision is {}, but must name a float of 16 bits or more", code);
}

void readLinearAttention(NodeReader& r, LinearAttentionNode& node) {
  node.queryHeads = r.integer("q_num_heads").value_or(0);
  node.keyHeads = r.integer("kv_num_heads").value_or(0);
  const Index valueHeads = r.integer("v_num_heads").value_or(0);
  require(valueHeads >= 0, "attribute.value", "v_num_heads is {}, but must not be negative", valueHeads);
  if (valueHeads > 0) node.valueHeads = valueHeads;
  node.allowsEmptyHeads = r.version() < 29;
  if (const double scale = r.real("scale").value_or(0); scale != 0) node.scale = scale;
  std::tie(node.isGated, node.isDelta) = r.choice<std::pair<bool, bool>>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"linear", {false, false}}, {"gated", {true, false}}, {"delta", {false, true}}});
  r.ignore("chunk_size");
}

void readRotaryEmbedding(NodeReader& r, RotaryEmbeddingNode& node) {
  node.heads = r.integer("num_heads");
  node.rotatedSize = r.integer("rotary_embedding_dim").value_or(0);
  node.isInterleaved = r.flag("interleaved");
}

void readCausalConv(NodeReader& r, CausalConvNode& node) {
  node.dilation = r.integer("dilation").value_or(1);
  require(node.dilation > 0, "attribute.value", "dilation is {}, but must be positive", node.dilation);
  node.appliesSwish = r.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
}

}  // namespace

std::vector<Lowering> attentionLowerings() {
  return {
      row<AttentionNode, readAttention>("Attention"),
      row<CausalConvNode, readCausalConv>("CausalConvWithState"),
      row<LinearAttentionNode, readLinearAttention>("LinearAttention"),
      row<RotaryEmbeddingNode, readRotaryEmbedding>("RotaryEmbedding"),
  };
}

}  // namespace goldref
