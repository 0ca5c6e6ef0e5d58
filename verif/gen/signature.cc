#include "verif/gen/signature.h"

#include <algorithm>

#include "load/onnx/schemas.h"

namespace goldref::gen {
namespace {

void addPorts(const Schema& schema, const std::vector<onnx::OpSchema::FormalParameter>& ports,
              std::vector<Signature::Port>& list, Signature& signature) {
  for (const onnx::OpSchema::FormalParameter& port : ports) {
    const std::string& name = port.GetTypeStr();
    list.push_back({port.GetName(), name, port.GetOption() == onnx::OpSchema::Optional,
                    port.GetOption() == onnx::OpSchema::Variadic});
    if (!std::ranges::contains(signature.constraints, name, &Signature::Constraint::name))
      signature.constraints.push_back({name, schema.constraints.at(name).allowed, !name.contains('(')});
  }
}

Signature signatureOf(const OperatorName& name, int version, int lastOpset) {
  const Schema& schema = *findSchema(name.domain, name.op, version);
  Signature signature{std::string(name.domain), std::string(name.op), version, lastOpset, schema.op.deprecated()};
  addPorts(schema, schema.op.inputs(), signature.inputs, signature);
  addPorts(schema, schema.op.outputs(), signature.outputs, signature);
  for (const auto& [key, attribute] : schema.op.attributes()) {
    const onnx::AttributeProto& fallback = attribute.default_value;
    signature.attributes[key] = {static_cast<AttributeKind>(attribute.type), attribute.required,
                                 fallback.has_i() ? std::optional(fallback.i()) : std::nullopt,
                                 fallback.has_s() ? std::optional(fallback.s()) : std::nullopt};
  }
  return signature;
}

}  // namespace

const Signature::Constraint& Signature::constraint(std::string_view name) const {
  return constraints.at(std::ranges::find(constraints, name, &Constraint::name) - constraints.begin());
}

std::vector<OperatorName> onnxOperators() {
  std::vector<OperatorName> names;
  for (const auto& [domain, operators] : schemaIndex()) {
    if (domain == kMicrosoftDomain) continue;
    for (const auto& [op, versions] : operators) names.push_back({domain, op});
  }
  return names;
}

std::vector<Signature> versionsOf(const OperatorName& name) {
  std::vector<Signature> signatures;
  const auto& versions = schemaIndex().at(name.domain).at(name.op);
  int lastOpset = newestOpset(name.domain).value();
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    signatures.push_back(signatureOf(name, version->first, lastOpset));
    lastOpset = version->first - 1;
  }
  return signatures;
}

bool takes(std::string_view op, int opset, const ValueType& type) {
  const Schema& schema = *findSchema(kOnnxDomain, op, opset);
  return std::ranges::contains(schema.constraintOf(schema.op.inputs(), 0)->allowed, type);
}

}  // namespace goldref::gen
