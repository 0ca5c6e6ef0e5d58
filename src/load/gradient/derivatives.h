// How the derivatives by a node's outputs give those by its inputs.
#pragma once

#include "core/function_ref.h"
#include "load/gradient/terms.h"

namespace goldref::gradient {

// Null unless the node is of that family, or is that very operator: one that only borrows its rules has another table.
template <class Node>
const Node* nodeAs(const GraphNode& node) {
  const auto* const derived = dynamic_cast<const Node*>(&node);
  if constexpr (std::is_abstract_v<Node>) {
    return derived;
  } else {
    return derived != nullptr && &node.table() == &Node().table() ? derived : nullptr;
  }
}

// One node, on the way back from the target.
struct Backward {
  template <class Node>
  [[nodiscard]] const Node* as() const {
    return nodeAs<Node>(*node);
  }

  // Left out if the node has no such input.
  [[nodiscard]] Term input(std::size_t i) const { return i < inputs.size() ? inputs[i] : Term(); }

  // States the derivative by an input. The formula is written out only if that is needed.
  void give(std::size_t i, FunctionRef<Term()> formula) {
    if (i < inputs.size() && isNeeded[i]) byInputs[i] = formula();
  }

  std::shared_ptr<const GraphNode> node;
  std::vector<Term> inputs;
  std::vector<Term> outputs;
  std::vector<bool> isNeeded;   // for each input
  std::vector<Term> byOutputs;  // left out for one that the target does not depend on
  std::vector<Term> byInputs;
};

// Each returns false for a node that is not of its kind. All but movement need the derivative by the first output.
bool differentiateElementwise(Backward& b);
bool differentiateReduction(Backward& b);
bool differentiateMovement(Backward& b);
bool differentiateLinear(Backward& b);

// Whether a small change of that input can change an output.
bool variesWith(const GraphNode& node, std::size_t input);

}  // namespace goldref::gradient
