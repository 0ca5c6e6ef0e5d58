#include "graph/error_bound.h"
#include "graph/validation.h"
#include "ops/reduce/nodes.h"

namespace goldref {
namespace {

double termsOf(const Evaluation& e) {
  return static_cast<double>(e.input(0).size()) / static_cast<double>(std::max<Index>(e.result.size(), 1));
}

// A relative error in the sum is an absolute one in its logarithm.
ErrorBound logarithmBound(double terms) {
  ErrorBound bound = functionBound(1);
  bound.terms += terms;
  bound.forNearbyInputs = true;
  return bound;
}

}  // namespace

// No term of a norm or a product cancels another.
ErrorBound ReduceNode::errorBound(const Evaluation& e) const {
  ErrorBound bound = functionBound(0);
  bound.terms += termsOf(e);
  return bound;
}

ErrorBound ReduceL2Node::errorBound(const Evaluation& e) const {
  ErrorBound bound = ReduceNode::errorBound(e);
  bound.largestSum = [norms = e.result] { return largestSumOfSquares(norms, 1); };
  return bound;
}

ErrorBound ReduceMeanNode::errorBound(const Evaluation& e) const { return sumBound(*this, e, termsOf(e), termsOf(e)); }
ErrorBound SummingNode::errorBound(const Evaluation& e) const { return sumBound(*this, e, termsOf(e)); }
ErrorBound ReduceLogSumNode::errorBound(const Evaluation& e) const { return logarithmBound(termsOf(e)); }
ErrorBound ReduceLogSumExpNode::errorBound(const Evaluation& e) const { return logarithmBound(termsOf(e)); }

ErrorBound LogCumSumExpNode::errorBound(const Evaluation& e) const {
  return logarithmBound(static_cast<double>(e.result.shape()[wrapAxis(axis, e.result.rank())]));
}

// Each partial result is an output, so it may be the next one's operand, in the output's own type.
ErrorBound CumulativeNode::errorBound(const Evaluation& e) const {
  const Tensor& x = e.input(0);
  ErrorBound bound = sumBound(*this, e, static_cast<double>(x.shape()[wrapAxis(integersOf(e.input(1))[0], x.rank())]));
  std::swap(bound.steps, bound.terms);
  return bound;
}

}  // namespace goldref
