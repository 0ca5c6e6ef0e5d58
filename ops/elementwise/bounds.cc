#include <cmath>

#include "graph/error_bound.h"
#include "ops/elementwise/nodes.h"

namespace goldref {
namespace {

// Through a reciprocal, or a Newton step.
ErrorBound quotientBound() { return {.steps = 2, .terms = 2}; }

// x times a gate in [0, 1], whose error is absolute.
ErrorBound gatedBound(const Evaluation& e) { return functionBound(0, e.input(0)); }

// The same times a second input.
ErrorBound gatedValueBound(const Evaluation& e) { return functionBound(0, e.evaluate(MulNode(), e.magnitudes())); }

}  // namespace

// Honest forms cancel against 1: e^x - 1, 1 - 2 / (e^2x + 1), 1 / 2 + a polynomial, log(1 + x).
ErrorBound UnaryNode::errorBound(const Evaluation& /*e*/) const { return functionBound(1); }

ErrorBound ActivationNode::errorBound(const Evaluation& /*e*/) const {
  const auto& [alpha, beta, gamma] = coefficients;
  return functionBound(std::max({1.0, std::abs(alpha), std::abs(beta)}) * std::max(1.0, std::abs(gamma)));
}

ErrorBound ExpNode::errorBound(const Evaluation& e) const { return exponentialBound(e); }
ErrorBound PowNode::errorBound(const Evaluation& e) const { return exponentialBound(e); }

// These two must not cancel against 1.
ErrorBound Expm1Node::errorBound(const Evaluation& e) const { return exponentialBound(e); }
ErrorBound Log1pNode::errorBound(const Evaluation& /*e*/) const { return functionBound(0); }

ErrorBound GeluNode::errorBound(const Evaluation& e) const { return gatedBound(e); }
ErrorBound HardSwishNode::errorBound(const Evaluation& e) const { return gatedBound(e); }
ErrorBound MishNode::errorBound(const Evaluation& e) const { return gatedBound(e); }
ErrorBound SwishNode::errorBound(const Evaluation& e) const { return gatedBound(e); }
ErrorBound GeGluNode::errorBound(const Evaluation& e) const { return gatedValueBound(e); }
ErrorBound SwiGluNode::errorBound(const Evaluation& e) const { return gatedValueBound(e); }

ErrorBound DivNode::errorBound(const Evaluation& /*e*/) const { return quotientBound(); }
ErrorBound ReciprocalNode::errorBound(const Evaluation& /*e*/) const { return quotientBound(); }
ErrorBound SqrtNode::errorBound(const Evaluation& /*e*/) const { return quotientBound(); }

// Alpha may be rounded to the tensor's type first.
ErrorBound LeakyReluNode::errorBound(const Evaluation& /*e*/) const { return {.steps = 1}; }

// One operation of IEEE 754.
ErrorBound BroadcastNode::errorBound(const Evaluation& /*e*/) const { return {}; }

// A chain of Adds is an honest Sum, so the partial sums have the tensor's own type.
ErrorBound SumNode::errorBound(const Evaluation& e) const {
  return {.steps = static_cast<double>(e.inputs.size()), .magnitude = e.evaluate(*this, e.magnitudes())};
}
ErrorBound MeanNode::errorBound(const Evaluation& e) const {
  return {.steps = static_cast<double>(e.inputs.size() + 1), .magnitude = e.evaluate(*this, e.magnitudes())};
}

}  // namespace goldref
