#include "verif/diff/kinds.h"

#include <algorithm>
#include <map>

#include "graph/validation.h"
#include "verif/diff/coding.h"

namespace goldref {
namespace {

using Attributes = std::map<std::string, std::string>;

constexpr Index kLongestList = 16;

bool converts(const Replay& replay, const Site& site) {
  return site.outputs[0].value != kLeftOut && convertedValueOf(replay, site.outputs[0].value);
}

// Leaving these out means the same.
bool isIdle(const std::string& name, const std::string& text) {
  if (name == "strides" || name == "dilations") return text.find_first_not_of("[1, ]") == std::string::npos;
  if (name == "pads" || name == "output_padding") return text.find_first_not_of("[0, ]") == std::string::npos;
  return name == "kernel_shape";
}

struct Described {
  const Site* site;
  Attributes attributes;
};

std::map<std::string, std::vector<Described>> byKind(const Replay& replay, const Region& region) {
  std::map<std::string, std::vector<Described>> kinds;
  for (const Site& site : region.sites) {
    if (converts(replay, site) || site.origin.op == "Cast") continue;
    Attributes attributes = site.attributes;
    for (std::size_t port = 0; port < site.inputs.size(); ++port) {
      const ValueId id = site.inputs[port].value;
      if (id == kLeftOut || !replay.isConstant(id) || replay.info(id).dtype != DType::Int64) continue;
      const Value list = replay.known(id);
      if (list.isTensor() && list.tensor().size() <= kLongestList)
        attributes[fmt::format("input {}", port)] = toText(integersOf(list.tensor()));
    }
    kinds[kindOf(site)].push_back({&site, std::move(attributes)});
  }
  return kinds;
}

std::vector<Difference> differencesOf(const Described& a, const Described& b) {
  std::vector<Difference> differences;
  Attributes all = a.attributes;
  all.insert(b.attributes.begin(), b.attributes.end());
  const bool isSameSchema = a.site->origin.op == b.site->origin.op && a.site->origin.opset == b.site->origin.opset;
  for (const auto& [name, text] : all) {
    const auto inA = a.attributes.find(name);
    const auto inB = b.attributes.find(name);
    const bool isInBoth = inA != a.attributes.end() && inB != b.attributes.end();
    const bool isOfWindow = name == "strides" || name == "dilations" || name == "pads";
    if (isInBoth ? inA->second == inB->second : isIdle(name, text) || (!isSameSchema && !isOfWindow)) continue;
    differences.push_back({"attribute", b.site->origin, name, inA != a.attributes.end() ? inA->second : "absent",
                           inB != b.attributes.end() ? inB->second : "absent"});
  }
  return differences;
}

}  // namespace

std::string kindOf(const Site& site) {
  std::string kind = site.origin.op;
  for (const std::string_view part : {"QLinear", "Fused", "DynamicQuantize", "Integer", "ToFloat", "NBits"}) {
    if (const std::size_t at = kind.find(part); at != std::string::npos) kind.erase(at, part.size());
  }
  return kind == "Gemm" || kind == "QGemm" ? "MatMul" : kind;
}

bool isHeavy(const Site& site) {
  const Stages stages = site.node->table().stages;
  const std::string& op = site.origin.op;
  return site.hasSubgraphs ||
         ((stages.floatSums || stages.integerSums) && !op.starts_with("Reduce") && !op.ends_with("Pool"));
}

const Site* principalOf(const Replay& replay, const Region& region) {
  const auto rankOf = [&](const Site& site) {
    return isHeavy(site) ? 3 : converts(replay, site) ? 0 : site.node->table().numerics == Numerics::Copied ? 1 : 2;
  };
  const Site* principal = nullptr;
  for (const Site& site : region.sites) {
    if (principal == nullptr || (!isHeavy(*principal) && rankOf(site) >= rankOf(*principal))) principal = &site;
  }
  return principal;
}

const Site* siteNamed(const Region& region, const Origin& node) {
  const auto found = std::ranges::find_if(
      region.sites, [&](const Site& site) { return site.origin.node == node.node && site.origin.path == node.path; });
  return found != region.sites.end() ? &*found : nullptr;
}

std::vector<Difference> attributeDifferences(const Replay& a, const Region& ofA, const Replay& b, const Region& ofB) {
  std::vector<Difference> differences;
  auto kindsOfA = byKind(a, ofA);
  for (auto& [kind, inB] : byKind(b, ofB)) {
    std::vector<Described>& inA = kindsOfA[kind];
    if (inA.size() != inB.size()) continue;
    // A converter may have changed their order, so equal ones go first.
    std::erase_if(inB, [&](const Described& one) {
      const auto equal =
          std::ranges::find_if(inA, [&](const Described& other) { return differencesOf(other, one).empty(); });
      const bool hasEqual = equal != inA.end();
      if (hasEqual) inA.erase(equal);
      return hasEqual;
    });
    for (std::size_t i = 0; i < inB.size(); ++i)
      std::ranges::copy(differencesOf(inA[i], inB[i]), std::back_inserter(differences));
  }
  std::ranges::stable_sort(differences, {},
                           [&](const Difference& difference) { return siteNamed(ofB, difference.node); });
  return differences;
}

}  // namespace goldref
