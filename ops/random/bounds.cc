#include "graph/error_bound.h"
#include "ops/random/nodes.h"

namespace goldref {

// ONNX names no generator.
ErrorBound RandomNode::errorBound(const Evaluation& /*e*/) const { return {.isOpen = true}; }

ErrorBound DropoutNode::errorBound(const Evaluation& e) const {
  return {.isOpen = e.hasInput(2) ? e.input(2).elements<bool>()[0] : isTraining};
}

}  // namespace goldref
