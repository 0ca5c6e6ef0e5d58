#include "goldref/value.h"

#include <fmt/format.h>

#include <array>

namespace goldref {

std::string ValueInfo::typeText() const {
  static constexpr std::array kContainerNames{"sequence", "optional", "map", "sparse"};
  std::string text;
  for (const Container container : containers) {
    text += fmt::format("{}(", kContainerNames.at(static_cast<std::size_t>(container)));
    if (container == Container::Map) text += fmt::format("{}, ", nameOf(keyType));
  }
  text += nameOf(dtype);
  if (shape) {
    std::vector<std::string> dimensions;
    for (const auto& [size, symbol] : *shape) {
      const std::string unsized = symbol.empty() ? "?" : symbol;
      dimensions.push_back(size ? std::to_string(*size) : unsized);
    }
    text += fmt::format("[{}]", fmt::join(dimensions, ", "));
  }
  return text.append(containers.size(), ')');
}

}  // namespace goldref
