#include "load/onnx/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "load/onnx/lowerings.h"

namespace goldref {
namespace {

// Part of the first opsets, until ONNX withdrew them along with their schemas.
constexpr std::array kExperimentalOperators{"ATen",
                                            "Affine",
                                            "ConstantFill",
                                            "Crop",
                                            "DynamicSlice",
                                            "GRUUnit",
                                            "GivenTensorFill",
                                            "ImageScaler",
                                            "ParametricSoftplus",
                                            "Scale",
                                            "ScaledTanh"};

const Schema& schemaOf(const Origin& origin) {
  const auto& [name, op, domain, opset, path] = origin;
  if (domain == "com.microsoft.nchwc") {
    fail(Status::Unsupported, "support.layout",
         "the operator has onnxruntime's blocked layout for one CPU; save the model at ORT_ENABLE_EXTENDED instead");
  }
  const std::optional<int> newest = newestOpset(domain);
  if (!newest || isUnknownVendorOperator(domain, op))
    fail(Status::Unsupported, "support.custom",
         "operator {} is of the custom domain '{}'; a plugin can provide it (--plugin)", op, domain);
  if (opset > *newest)
    fail(Status::Unsupported, "support.opset", "the newest opset of {} that goldref knows is {}", domain, *newest);

  const Schema* const schema = findSchema(domain, op, opset);
  if (schema == nullptr && opset < 10 && std::ranges::contains(kExperimentalOperators, op)) {
    fail(Status::Unsupported, "support.operator", "ONNX has withdrawn the experimental operator {}", op);
  }
  if (schema != nullptr) return *schema;
  const auto& operators = schemaIndex().at(domain);
  require(operators.contains(op), "graph.operator", "{} has no operator {}", domain, op);
  fail(Status::Invalid, "graph.operator", "{} needs opset {} or later", op, operators.at(op).begin()->first);
}

// Empty for what is no number, string or list of them.
std::string textOf(const onnx::AttributeProto& attribute) {
  constexpr int kLongestList = 64;
  const auto listOf = [&](const auto& items) {
    if (items.size() <= kLongestList) return fmt::format("[{}]", fmt::join(items, ", "));
    return fmt::format("{} values with the hash {:x}", items.size(),
                       std::hash<std::string>()(attribute.SerializeAsString()));
  };
  switch (attribute.type()) {
    case onnx::AttributeProto::FLOAT: return fmt::to_string(attribute.f());
    case onnx::AttributeProto::INT: return fmt::to_string(attribute.i());
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::FLOATS: return listOf(attribute.floats());
    case onnx::AttributeProto::INTS: return listOf(attribute.ints());
    case onnx::AttributeProto::STRINGS: return listOf(attribute.strings());
    default: return {};
  }
}

std::map<std::string, std::string> attributesOf(const onnx::NodeProto& node, const onnx::OpSchema& schema) {
  std::map<std::string, std::string> texts;
  for (const onnx::AttributeProto& attribute : node.attribute()) texts[attribute.name()] = textOf(attribute);
  for (const auto& [name, described] : schema.attributes()) texts.try_emplace(name, textOf(described.default_value));
  std::erase_if(texts, [](const auto& entry) { return entry.second.empty(); });
  return texts;
}

}  // namespace

void lowerOperator(onnx::NodeProto& node, Site& site, Draft& draft, ExternalData& external,
                   Surroundings& surroundings) {
  const Schema& schema = schemaOf(site.origin);
  const Lowering* const lowering = findLowering(site.origin.domain, site.origin.op);
  require(lowering != nullptr || !schema.op.Deprecated(), "graph.operator", "ONNX removed {} in opset {}",
          site.origin.op, schema.op.SinceVersion());
  NodeReader reader(node, schema, external, surroundings);
  if (lowering == nullptr)
    fail(Status::Unsupported, "support.operator", "goldref does not evaluate {} yet", site.origin.op);
  for (std::size_t i = 0; i < site.inputs.size(); ++i)
    site.inputs[i].constraint = schema.constraintOf(schema.op.inputs(), i);
  for (std::size_t i = 0; i < site.outputs.size(); ++i)
    site.outputs[i].constraint = schema.constraintOf(schema.op.outputs(), i);

  site.attributes = attributesOf(node, schema.op);
  std::shared_ptr<const GraphNode> lowered = lowering->lower(reader);
  for (auto& [i, value] : reader.finish()) {
    site.inputs.resize(std::max<std::size_t>(site.inputs.size(), i + 1));
    site.inputs[i] = {draft.graph.addValue()};
    draft.addConstant(site.inputs[i].value, std::move(value));
  }
  site.node = std::move(lowered);
}

}  // namespace goldref
