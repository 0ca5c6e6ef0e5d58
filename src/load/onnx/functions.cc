#include "load/onnx/functions.h"

#include <algorithm>

#include "core/fail.h"

namespace goldref {

void forEachNode(const NodeProtos& nodes, FunctionRef<void(const onnx::NodeProto&)> visit) {
  for (const onnx::NodeProto& node : nodes) {
    visit(node);
    for (const onnx::AttributeProto& attribute : node.attribute()) forEachNode(attribute.g().node(), visit);
  }
}

Functions::Functions(const onnx::ModelProto& model, std::vector<Diagnostic>& diagnostics) {
  for (const onnx::FunctionProto& proto : model.functions()) {
    const Id id{canonicalDomain(proto.domain()), proto.name(), proto.overload()};
    if (functions_.emplace(id, Function{&proto, opsetsOf(proto.opset_import())}).second) continue;
    diagnostics.push_back({.rule = "function.redefined",
                           .message = fmt::format("function '{}' is defined more than once", proto.name())});
  }
  followCalls(diagnostics);
}

const Function* Functions::calledBy(const onnx::NodeProto& node) const {
  const auto found = functions_.find({canonicalDomain(node.domain()), node.op_type(), node.overload()});
  return found != functions_.end() ? &found->second : nullptr;
}

// Strikes off each function whose callees are all struck off. Those that remain never return.
void Functions::followCalls(std::vector<Diagnostic>& diagnostics) {
  std::map<const Function*, std::vector<Function*>> callers;
  std::map<const Function*, Index> openCalls;
  std::vector<const Function*> finished;
  for (auto& entry : functions_) {
    Function* const caller = &entry.second;
    forEachNode(caller->proto->node(), [&](const onnx::NodeProto& node) {
      ++caller->expandedSize;
      if (const Function* const callee = calledBy(node)) {
        callers[callee].push_back(caller);
        ++openCalls[caller];
      }
    });
    if (openCalls[caller] == 0) finished.push_back(caller);
  }
  for (std::size_t i = 0; i < finished.size(); ++i) {
    for (Function* const caller : callers[finished[i]]) {
      caller->expandedSize = std::min(caller->expandedSize + finished[i]->expandedSize, kMaxNodesFromFunctions + 1);
      if (--openCalls[caller] == 0) finished.push_back(caller);
    }
  }

  for (auto& entry : functions_) {
    Function& function = entry.second;
    function.isRecursive = openCalls[&function] != 0;
    forEachNode(function.proto->node(), [&](const onnx::NodeProto& node) {
      if (openCalls[calledBy(node)] == 0) return;
      diagnostics.push_back({.rule = "function.recursion",
                             .message = fmt::format("function '{}' calls '{}' in node '{}', which leads to recursion",
                                                    function.proto->name(), node.op_type(), node.name())});
    });
  }
}

BoundAttributes resolveAttributes(onnx::NodeProto& node, const Scope& scope) {
  BoundAttributes resolved;
  google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
  written.Swap(node.mutable_attribute());
  for (onnx::AttributeProto& attribute : written) {
    const std::string name = attribute.name();
    const std::string reference = attribute.ref_attr_name();
    const Scope* home = &scope;
    if (!reference.empty()) {
      require(scope.attributes != nullptr && scope.attributes->contains(reference), "function.attribute",
              "attribute '{}' refers to '{}', which is no attribute of an enclosing function", name, reference);
      const BoundAttribute& bound = scope.attributes->at(reference);
      if (bound.value == nullptr) continue;
      require(attribute.type() == bound.value->type() || attribute.type() == onnx::AttributeProto::UNDEFINED,
              "attribute.type", "attribute '{}' is {}, but refers to '{}', which is {}", name,
              onnx::AttributeProto::AttributeType_Name(attribute.type()), reference,
              onnx::AttributeProto::AttributeType_Name(bound.value->type()));
      attribute = *bound.value;
      attribute.set_name(name);
      home = bound.home;
    }
    onnx::AttributeProto* const kept = node.add_attribute();
    kept->Swap(&attribute);
    require(resolved.emplace(name, BoundAttribute{kept, home}).second, "attribute.repeated",
            "attribute '{}' is given twice", name);
  }
  return resolved;
}

BoundAttributes bindAttributes(const onnx::FunctionProto& function, const BoundAttributes& given, const Scope& body) {
  BoundAttributes bound;
  const auto declare = [&](const std::string& name, BoundAttribute fallback) {
    require(bound.emplace(name, fallback).second, "function.attribute", "the function declares attribute '{}' twice",
            name);
  };
  for (const std::string& name : function.attribute()) declare(name, {});
  for (const onnx::AttributeProto& fallback : function.attribute_proto()) declare(fallback.name(), {&fallback, &body});
  for (const auto& [name, attribute] : given) {
    require(bound.contains(name) || name.starts_with("__"), "attribute.unknown", "the function has no attribute '{}'",
            name);
    bound[name] = attribute;
  }
  return bound;
}

}  // namespace goldref
