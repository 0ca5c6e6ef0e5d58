// Where values enter a graph, and pass through it unchanged.
#pragma once

#include "goldref/value.h"
#include "graph/node.h"

namespace goldref {

struct ConstNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Tensor value;
};

// A graph input. Its one input is what the caller fed, and is left out until there is a caller.
struct PlaceholderNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  ValueInfo declared;
};

// One output for each input.
struct IdentityNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

}  // namespace goldref
