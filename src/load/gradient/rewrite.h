#pragma once

#include <vector>

#include "graph/graph.h"

namespace goldref {

// Puts before each Gradient node those that compute its derivatives, in reverse mode. The sites must be in order.
void rewriteGradients(Graph& graph, std::vector<Diagnostic>& diagnostics);

}  // namespace goldref
