#pragma once

#include <optional>
#include <string>
#include <vector>

#include "goldref/options.h"
#include "graph/node.h"

namespace goldref {

// An operator whose rules and arithmetic are a plugin's.
struct CustomNode : GraphNode {
  struct Attribute {
    std::string name;
    int kind;  // a GOLDREF_ATTRIBUTE_ constant
    std::vector<Tensor> values;
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Plugin> plugin;  // keeps the functions loaded
  goldref_custom_op functions{};
  int opset = 0;
  std::vector<Attribute> attributes;
};

}  // namespace goldref
