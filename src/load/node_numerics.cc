#include "load/node_numerics.h"

#include "core/fail.h"

namespace goldref {

NodeNumerics::BodyChoice NodeNumerics::apply(Site& site) {
  BodyChoice body;
  const auto overlay = [&](const Settings& settings, bool isByName) {
    const auto overlayStage = [&](auto stage, bool Stages::* flag) {
      if (!(settings.mentioned.*flag)) return;
      site.datapath.*stage = settings.datapath.*stage;
      site.demanded.*flag = isByName && (site.datapath.*stage).has_value();
    };
    overlayStage(&Datapath::floatSums, &Stages::floatSums);
    overlayStage(&Datapath::integerSums, &Stages::integerSums);
    overlayStage(&Datapath::requantizer, &Stages::requantizer);
    if (settings.usesFunctionBodies) body = {*settings.usesFunctionBodies, isByName && *settings.usesFunctionBodies};
  };
  const auto overlayNamed = [&](const std::map<std::string, Settings>& entries, const std::string& name) {
    const auto found = entries.find(name);
    if (found == entries.end()) return;
    matched_.insert(&found->second);
    overlay(found->second, true);
  };
  overlay(profile_.model, false);
  overlayNamed(profile_.operators, site.origin.op);
  // Every graph has a "#0", so a position alone means the main graph.
  if (site.origin.path.empty() || !site.origin.node.starts_with('#')) overlayNamed(profile_.nodes, site.origin.node);
  if (!site.origin.path.empty()) overlayNamed(profile_.nodes, site.origin.path + "/" + site.origin.node);
  return body;
}

void NodeNumerics::reportUnmatched(FunctionRef<bool(const std::string&)> isKnownOperator,
                                   std::vector<Diagnostic>& diagnostics) const {
  for (const auto& [name, settings] : profile_.operators) {
    if (matched_.contains(&settings) || isKnownOperator(name)) continue;
    diagnostics.push_back(
        {Status::BadInput, "numerics.operator", fmt::format("the profile names '{}', which is no operator", name)});
  }
  for (const auto& [name, settings] : profile_.nodes) {
    if (matched_.contains(&settings)) continue;
    diagnostics.push_back({Status::BadInput, "numerics.node",
                           fmt::format("the profile names '{}', but the model has no such node", name)});
  }
}

}  // namespace goldref
