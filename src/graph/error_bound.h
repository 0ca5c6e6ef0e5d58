// How far an honest implementation's result may lie from the correctly rounded one. docs/error-bounds.md derives each.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/workers.h"
#include "graph/node.h"
#include "graph/tensor_info.h"

namespace goldref {

// An element may be off by (steps u + terms U) (magnitude + floor), and then by one rounding into its type. u is the
// unit roundoff of that type, and U that of the accumulator. The default allows nothing.
struct ErrorBound {
  double steps = 0;
  double terms = 0;
  double floor = 0;
  std::optional<Tensor> magnitude = std::nullopt;  // of any float type, and taken without its sign; else the result

  std::optional<double> bias = std::nullopt;  // the size of one, which may be added after that rounding

  std::optional<Tensor> nearTie = std::nullopt;  // the integers that may be off by one
  bool forNearbyInputs = false;                  // the result may be that of inputs a few roundings away
  bool isOpen = false;                           // any result is right

  // The largest sum of the terms' magnitudes, or of squares, that an accumulator may have to hold.
  std::function<double()> largestSum = nullptr;
};

// An input that is left out is None.
using Inputs = std::vector<Value>;

// The first output of a node that is in no graph, and so takes whatever types it can evaluate.
Tensor evaluateAlone(const GraphNode& node, const Inputs& inputs, const Workers& workers);

// What a bound sees: one evaluation of a node, and one of its outputs.
struct Evaluation {
  [[nodiscard]] bool hasInput(int i) const { return i < std::ssize(inputs) && !inputs[i].isNone(); }
  [[nodiscard]] const Tensor& input(int i) const { return inputs[i].tensor(); }

  [[nodiscard]] Tensor evaluate(const GraphNode& node, const Inputs& others) const {
    return evaluateAlone(node, others, workers);
  }

  // The inputs without their signs, with narrow floats as float32.
  [[nodiscard]] Inputs magnitudes() const;

  // A float tensor with `change` applied to each stretch of its numbers, in float32 if it is narrower.
  [[nodiscard]] Tensor mapped(const Tensor& tensor, FunctionRef<void(std::span<double>)> change) const;

  const Inputs& inputs;
  int port;
  const Tensor& result;
  const Workers& workers;
};

// Of the finite numbers of a tensor.
double largestMagnitude(const Tensor& tensor);

// Among the rows of `length` consecutive elements.
double largestSumOfSquares(const Tensor& tensor, Index length);

// For a node that adds `terms` products of its inputs in any order. On their magnitudes, it gives the sum of the
// terms'. A mean gives that over its `divisor`.
ErrorBound sumBound(const GraphNode& node, const Evaluation& e, double terms, double divisor = 1);

// For a library's function, which is good to a few ULP of `magnitude` plus `floor`.
ErrorBound functionBound(double floor, std::optional<Tensor> magnitude = std::nullopt);

// The same for e^t, where t is itself rounded.
ErrorBound exponentialBound(const Evaluation& e);

// For a long formula that is evaluated in a stable way. A node has this bound unless it states another.
ErrorBound compoundBound(const Evaluation& e);

}  // namespace goldref
