// Tensor contractions and determinants.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace goldref {

// Terms of letters, in which one '.' stands for the ellipsis.
struct Equation {
  // Makes an implicit output explicit.
  static Equation parse(std::string_view text);

  std::vector<std::string> inputs;
  std::string output;
};

struct EinsumNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Equation equation;
};

struct DetNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

}  // namespace goldref
