#include "load/onnx/lowerings.h"

#include <map>

#include "load/load.h"

namespace goldref {

#define GOLDREF_FAMILY(name) std::vector<Lowering> name##Lowerings();
#include "onnx_families.inc"
#undef GOLDREF_FAMILY

const Lowering* findLowering(std::string_view domain, std::string_view op) {
  static const auto lowerings = [] {
    std::map<std::pair<std::string_view, std::string_view>, Lowering> all;
    for (const auto family : {
#define GOLDREF_FAMILY(name) name##Lowerings,
#include "onnx_families.inc"
#undef GOLDREF_FAMILY
         }) {
      for (const Lowering& lowering : family()) all.emplace(std::pair(lowering.domain, lowering.op), lowering);
    }
    return all;
  }();
  const auto found = lowerings.find({domain, op});
  return found == lowerings.end() ? nullptr : &found->second;
}

std::vector<SupportedOperator> operatorSupport() {
  std::vector<SupportedOperator> support;
  for (const auto& [domain, operators] : schemaIndex()) {
    for (const auto& [name, versions] : operators) {
      SupportedOperator& entry = support.emplace_back(SupportedOperator{.domain = domain, .name = name});
      const Lowering* const lowering = findLowering(domain, name);
      if (lowering != nullptr) {
        entry.numerics = lowering->table().numerics;
        entry.stages = lowering->table().stages;
      }
      for (const auto& [version, make] : versions) {
        entry.versions.push_back(version);
        if (lowering == nullptr) continue;
        for (const auto& [variable, constraint] : findSchema(domain, name, version)->constraints) {
          for (const ValueType& type : constraint.allowed)
            entry.dtypes = entry.dtypes | (lowering->table().dtypes & DTypeSet{type.dtype});
        }
      }
    }
  }
  return support;
}

}  // namespace goldref
