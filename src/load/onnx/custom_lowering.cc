#include "load/onnx/custom_lowering.h"

#include "load/onnx/node_reader.h"
#include "ops/custom/nodes.h"

namespace goldref {
namespace {

CustomNode::Attribute attributeOf(onnx::AttributeProto& proto, ExternalData& external) {
  CustomNode::Attribute attribute{proto.name(), GOLDREF_ATTRIBUTE_TENSORS, {}};
  if (proto.type() == onnx::AttributeProto::TENSORS) {
    for (onnx::TensorProto& tensor : *proto.mutable_tensors())
      attribute.values.push_back(decodeTensor(tensor, external));
    return attribute;
  }
  const Tensor& value = attribute.values.emplace_back(tensorOf(proto, external));
  attribute.kind = value.rank() == 0 ? GOLDREF_ATTRIBUTE_SCALAR : GOLDREF_ATTRIBUTE_LIST;
  if (proto.has_t() || proto.has_sparse_tensor()) attribute.kind = GOLDREF_ATTRIBUTE_TENSOR;
  return attribute;
}

}  // namespace

std::shared_ptr<const GraphNode> lowerToPlugin(onnx::NodeProto& proto, const Origin& origin,
                                               std::span<const Plugin> plugins, ExternalData& external) {
  std::shared_ptr<CustomNode> node;
  for (const Plugin& plugin : plugins) {
    const goldref_custom_op* const functions = plugin.find(origin.domain, origin.op);
    if (functions == nullptr) continue;
    if (node) fail(Status::BadInput, "plugin.table", "more than one plugin provides {}", origin.op);
    node = std::make_shared<CustomNode>();
    node->plugin = plugin;
    node->functions = *functions;
  }
  if (!node) return nullptr;

  require(proto.output_size() > 0, "node.outputs", "the node has no output");
  node->opset = origin.opset;
  for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
    node->attributes.push_back(attributeOf(attribute, external));
  }
  return node;
}

}  // namespace goldref
