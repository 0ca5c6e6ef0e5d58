#include "graph/error_bound.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

double elementsPerIndex(const Tensor& tensor, int axis) {
  return static_cast<double>(tensor.size()) / static_cast<double>(std::max<Index>(tensor.shape()[axis], 1));
}

}  // namespace

ErrorBound ConvNode::errorBound(const Evaluation& e) const {
  return sumBound(*this, e, elementsPerIndex(e.input(1), 0));
}

ErrorBound ConvTransposeNode::errorBound(const Evaluation& e) const {
  const Tensor& weights = e.input(1);
  return sumBound(*this, e, elementsPerIndex(weights, AxisRoles(window.layout, weights.rank()).channel));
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
