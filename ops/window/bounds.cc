#include "graph/error_bound.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

double elementsPerIndex(const Tensor& tensor, int axis) {
  return static_cast<double>(tensor.size()) / static_cast<double>(std::max<Index>(tensor.shape()[axis], 1));
}

ErrorBound convolutionBound(const ConvNode& node, const Evaluation& e, int outputChannelAxis) {
  ErrorBound bound = sumBound(node, e, elementsPerIndex(e.input(1), outputChannelAxis));
  if (e.hasInput(2)) bound.bias = largestMagnitude(e.input(2));
  return bound;
}

}  // namespace

ErrorBound ConvNode::errorBound(const Evaluation& e) const { return convolutionBound(*this, e, 0); }

ErrorBound ConvTransposeNode::errorBound(const Evaluation& e) const {
  return convolutionBound(*this, e, AxisRoles(window.layout, e.input(1).rank()).channel);
}

ErrorBound AveragePoolNode::errorBound(const Evaluation& e) const {
  const auto taps = static_cast<double>(elementCount(window.kernel));
  return sumBound(*this, e, taps, taps);
}

ErrorBound LpPoolNode::errorBound(const Evaluation& /*e*/) const {
  ErrorBound bound = functionBound(0);
  bound.terms += static_cast<double>(elementCount(window.kernel));
  bound.forNearbyInputs = true;
  return bound;
}

}  // namespace goldref
