// What one node reads and should give, on one sample.
#pragma once

#include <set>

#include "load/onnx/node_case.h"
#include "verif/check.h"

namespace goldref {

struct Extraction {
  CaseValues values;
  std::set<std::string> dumped;           // the inputs that are the other implementation's
  std::vector<Diagnostic> unpredictable;  // of the node itself
};

// Evaluates only what leads to the node. As in a check, a tensor of `dump` replaces the result of a node before it,
// but never a weight or an input of the graph.
Extraction extract(const Graph& graph, const NodeCase& node, const std::vector<NamedValue>& feeds, const Dump* dump,
                   const Workers& workers, const ProgressCallback& progress);

}  // namespace goldref
