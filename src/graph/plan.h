// The validator. It applies every rule to what is known of the graph's inputs, and records what a run has left to do.
#pragma once

#include <optional>
#include <vector>

#include "graph/step.h"

namespace goldref {

// What is known of each of the graph's inputs beyond its declaration.
using Bindings = std::vector<std::optional<TensorInfo>>;

struct Plan {
  struct Step {
    bool isFolded = false;         // its outputs are constants in `infos`
    Kernel kernel;                 // without an op if the node must be checked again with its data
    std::vector<ValueId> release;  // read for the last time
  };

  std::vector<TensorInfo> infos;  // one per value
  std::vector<Step> steps;        // one per site
  std::vector<Diagnostic> faults;
};

// Goes on past a fault, to find all that do not follow from it.
Plan makePlan(const Graph& graph, const Bindings& bindings);

// Compares the types that the model declares with those that the plan inferred.
void checkDeclarations(const Graph& graph, const Plan& plan, std::vector<Diagnostic>& diagnostics);

}  // namespace goldref
