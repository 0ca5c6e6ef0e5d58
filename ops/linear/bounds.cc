#include <cmath>

#include "graph/error_bound.h"
#include "ops/linear/nodes.h"

namespace goldref {

ErrorBound MatMulNode::errorBound(const Evaluation& e) const {
  return sumBound(*this, e, static_cast<double>(e.input(0).shape().back()));
}

ErrorBound GemmNode::errorBound(const Evaluation& e) const {
  GemmNode unsignedGemm = *this;
  unsignedGemm.alpha = std::abs(alpha);
  unsignedGemm.beta = std::abs(beta);
  ErrorBound bound = sumBound(unsignedGemm, e, static_cast<double>(e.input(1).shape()[transposeB ? 1 : 0]));
  if (e.hasInput(2) || alpha != 1) bound.bias = e.hasInput(2) ? unsignedGemm.beta * largestMagnitude(e.input(2)) : 0;
  return bound;
}

ErrorBound GroupedMatMulNode::errorBound(const Evaluation& e) const {
  ErrorBound bound = sumBound(*this, e, static_cast<double>(e.input(Tokens).shape()[1]));
  if (e.hasInput(Bias)) bound.bias = largestMagnitude(e.input(Bias));
  return bound;
}

}  // namespace goldref
