#include "core/names.h"

#include <algorithm>

#include "core/fail.h"

namespace goldref {

std::string namesOf(std::span<const ValueInfo> infos) {
  std::string names;
  for (const ValueInfo& info : infos) {
    if (!info.hasDefault) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", info.name);
  }
  return names.empty() ? "none" : names;
}

void failForUnknownInput(std::string_view name, std::span<const ValueInfo> inputs) {
  fail(Status::BadInput, "input.name", "the model has no input '{}'; its inputs are {}", name, namesOf(inputs));
}

const ValueInfo* findNamed(std::span<const ValueInfo> infos, std::string_view name) {
  const auto found = std::ranges::find(infos, name, &ValueInfo::name);
  return found == infos.end() ? nullptr : &*found;
}

}  // namespace goldref
