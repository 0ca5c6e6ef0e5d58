// Checking one node, and evaluating it. The planner and the executor both go through here.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/operands.h"
#include "graph/validation.h"

namespace goldref {

// A node that has passed every rule, as the instantiation for its operands.
struct Kernel {
  std::unique_ptr<const GraphNode> op;
  std::vector<OutputSlot> slots;
  bool makesNothing = false;  // every output is an empty tensor
  bool mayFold = true;
  PlannedOperands planned = {};
  Datapath datapath = {};

  // Returns the findings.
  std::vector<Diagnostic> evaluate(std::span<const Value* const> inputs, std::span<Value> outputs,
                                   const Workers& workers, TakeInput take, Occasion occasion = {}) const;

  // The same, where no input may be given away.
  std::vector<Diagnostic> evaluate(std::span<const Value* const> inputs, std::span<Value> outputs,
                                   const Workers& workers) const {
    return evaluate(inputs, outputs, workers, [&](int i) { return *inputs[i]; });
  }
};

struct CheckedSite {
  std::vector<TensorInfo> outputs;
  Kernel kernel;  // without an op while a rule is short of facts
  std::vector<Diagnostic> warnings;
};

// Throws the first fault.
CheckedSite checkSite(const Graph& graph, const Site& site, const std::vector<const TensorInfo*>& inputs,
                      SymbolTable& symbols);

// The kernel for these very inputs. `planned` has the type of each of the graph's values, unless all inputs are
// tensors.
Kernel kernelFor(const Graph& graph, const Site& site, std::span<const Value* const> inputs,
                 std::span<const TensorInfo> planned);

}  // namespace goldref
