#include "verif/gen/traits.h"

#include "core/fail.h"
#include "numeric/convert.h"

namespace goldref::gen {
namespace {

// A longer text, such as an equation, has too many values to pair.
bool isEnumerator(std::string_view name) { return name != "equation" && name != "pattern" && name != "to"; }

// The classes that an implementation is likely to treat apart.
std::string classOf(const Attribute& attribute) {
  if (attribute.name == "to" || attribute.name.ends_with("dtype") || attribute.name.ends_with("datatype")) return "set";
  if (attribute.kind == AttributeKind::String && isEnumerator(attribute.name))
    return attribute.value.elements<std::string>()[0];
  if (attribute.value.dtype() != DType::Int64 || attribute.value.size() == 0) return "set";
  const auto [least, largest] = std::ranges::minmax(attribute.value.elements<Index>());
  if (least < 0) return "negative";
  const bool isEnumeration = attribute.name.ends_with("mode") || attribute.name.ends_with("_function") ||
                             attribute.name.ends_with("_transform");
  if (attribute.kind == AttributeKind::Int) return largest <= 1 || isEnumeration ? std::to_string(largest) : "above 1";
  if (attribute.name.contains('_') && attribute.name.ends_with("ids")) return "set";
  return least == largest && largest <= 1 ? fmt::format("all {}", largest) : "other";
}

std::string_view classOf(const Operand* operand, std::string_view port) {
  if (operand == nullptr) return "unset";
  const bool mayCountBack = port.starts_with("ax") || port == "indices" || port == "steps" || port == "pads";
  for (Index i = 0; mayCountBack && i < operand->value.tensor().size(); ++i) {
    if (widened(Source::of(operand->value.tensor()), i) < 0) return "negative";
  }
  return "set";
}

}  // namespace

Strings traitsOf(const Sketch& sketch) {
  const Signature& signature = *sketch.signature;
  Strings traits = sketch.traits;
  for (const auto& [name, declared] : signature.attributes) {
    const auto given = std::ranges::find(sketch.node.attributes, name, &Attribute::name);
    const std::string value = given == sketch.node.attributes.end() ? "unset" : classOf(*given);
    if (value != "set" || !declared.isRequired) traits.push_back(fmt::format("{}={}", name, value));
  }
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    const Signature::Port& port = signature.inputs[i];
    const std::string_view value = classOf(sketch.operandAt(i), port.name);
    if (port.isOptional || value == "negative") traits.push_back(fmt::format("{}={}", port.name, value));
    if (port.isVariadic) traits.push_back(fmt::format("operands={}", sketch.node.inputs.size()));
  }
  if (const Operand* const first = sketch.operandAt(0); first != nullptr && first->value.isTensor())
    traits.push_back(fmt::format("rank={}", first->value.tensor().rank()));
  if (signature.outputs.size() > 1) traits.push_back(fmt::format("outputs={}", sketch.outputs.size()));
  return traits;
}

std::vector<std::pair<int, int>> TraitPairs::pairsOf(const Strings& traits) {
  std::vector<int> seen;
  std::vector<std::pair<int, int>> pairs;
  for (const std::string& trait : traits) {
    const int number = numbers_.try_emplace(trait, static_cast<int>(numbers_.size())).first->second;
    for (const int other : seen) pairs.emplace_back(std::minmax(number, other));
    seen.push_back(number);
  }
  return pairs;
}

bool TraitPairs::wouldGrowBy(const Strings& traits) {
  return std::ranges::any_of(pairsOf(traits), [&](std::pair<int, int> pair) { return !pairs_.contains(pair); });
}

void TraitPairs::add(const Strings& traits) { pairs_.insert_range(pairsOf(traits)); }

}  // namespace goldref::gen
