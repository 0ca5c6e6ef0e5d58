#include "load/onnx/scope.h"

#include <algorithm>
#include <limits>

#include "load/onnx/schemas.h"
#include "ops/boundary/nodes.h"

namespace goldref {
namespace {

const Scope::Definition* findEarlier(const Scope* scope, const std::string& name) {
  for (; scope != nullptr; scope = scope->outer) {
    const auto found = scope->names.find(name);
    if (found != scope->names.end() && found->second.position < scope->position) return &found->second;
  }
  return nullptr;
}

}  // namespace

std::string canonicalDomain(const std::string& domain) { return domain.empty() ? std::string(kOnnxDomain) : domain; }

Opsets opsetsOf(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& import : imports) {
    // ONNX binds a node to the highest version that is imported.
    int& highest = opsets[canonicalDomain(import.domain())];
    highest = static_cast<int>(std::clamp<Index>(import.version(), highest, std::numeric_limits<int>::max()));
  }
  return opsets;
}

void Draft::addSite(Site site) {
  if (const auto* const constant = dynamic_cast<const ConstNode*>(site.node.get()))
    constants_.emplace(site.outputs.front().value, constant->value);
  graph.sites.push_back(std::move(site));
}

void Draft::addConstant(ValueId id, Tensor value) {
  auto node = std::make_shared<ConstNode>();
  node->value = std::move(value);
  Site site;
  site.node = std::move(node);
  site.outputs = {{id}};
  addSite(std::move(site));
}

ValueId Draft::reach(Draft& home, ValueId id) {
  if (&home == this || id == kLeftOut) return id;
  const ValueId outside = outer_->reach(home, id);
  if (const auto known = reached_.find(outside); known != reached_.end()) return known->second;

  const ValueId inside = reached_[outside] = graph.addValue(outer_->graph.values[outside].name);
  graph.values[inside].isOuter = true;
  if (const auto constant = outer_->constants_.find(outside); constant != outer_->constants_.end()) {
    addConstant(inside, constant->second);
  } else {
    captures_.push_back(outside);
    GraphInput& input = graph.inputs.emplace_back();
    input.info.name = graph.values[inside].name;
    input.feed = inside;
  }
  return inside;
}

const Scope::Definition* Scope::find(const std::string& name) const {
  if (const Definition* const earlier = findEarlier(this, name)) return earlier;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto found = scope->names.find(name); found != scope->names.end()) return &found->second;
  }
  return nullptr;
}

bool Scope::wouldShadow(const std::string& name) const { return findEarlier(outer, name) != nullptr; }

}  // namespace goldref
