#include "graph/error_bound.h"

#include <array>
#include <cmath>

#include "graph/step.h"
#include "numeric/convert.h"
#include "numeric/stretches.h"

namespace goldref {
namespace {

// Infinity if one is too large even for the type of the magnitudes.
double largestSumIn(const Tensor& magnitudes) {
  double largest = 0;
  for (const Range range : chunksOf({0, magnitudes.size()}, Stretch::kLength)) {
    for (const double sum : Stretch(Source::of(magnitudes), range)) largest = std::max(largest, sum);
  }
  return largest;
}

}  // namespace

Tensor evaluateAlone(const GraphNode& node, const Inputs& inputs, const Workers& workers) {
  Site site;
  site.node = {std::shared_ptr<const void>(), &node};
  site.inputs.resize(inputs.size());
  site.outputs.push_back({0});
  std::vector<const Value*> values;
  for (const Value& value : inputs) values.push_back(value.isNone() ? nullptr : &value);
  std::array<Value, 1> outputs;
  kernelFor({}, site, values, {}).evaluate(values, outputs, workers);
  return outputs[0].tensor();
}

Tensor Evaluation::mapped(const Tensor& tensor, FunctionRef<void(std::span<double>)> change) const {
  Tensor changed(std::max(tensor.dtype(), DType::Float32), tensor.shape());
  forEachStretch(workers, tensor.size(), [&](Range range) {
    Stretch numbers(Source::of(tensor), range);
    change(numbers);
    narrow(numbers.data(), Sink::of(changed).part(range));
  });
  return changed;
}

Inputs Evaluation::magnitudes() const {
  Inputs changed = inputs;
  for (Value& input : changed) {
    if (!input.isTensor() || !kFloatTypes.contains(input.tensor().dtype())) continue;
    input = mapped(input.tensor(), [](std::span<double> numbers) {
      for (double& x : numbers) x = std::abs(x);
    });
  }
  return changed;
}

double largestMagnitude(const Tensor& tensor) {
  double largest = 0;
  if (!kRealTypes.contains(tensor.dtype())) return largest;
  for (const Range range : chunksOf({0, tensor.size()}, Stretch::kLength)) {
    for (const double x : Stretch(Source::of(tensor), range)) {
      if (std::abs(x) > largest && std::isfinite(x)) largest = std::abs(x);
    }
  }
  return largest;
}

double largestSumOfSquares(const Tensor& tensor, Index length) {
  double largest = 0;
  for (const Range row : chunksOf({0, tensor.size()}, length)) {
    double sum = 0;
    for (const Range range : chunksOf(row, Stretch::kLength)) {
      for (const double x : Stretch(Source::of(tensor), range)) sum += x * x;
    }
    largest = std::max(largest, sum);
  }
  return largest;
}

// No term passes through more than `terms` roundings: its product's, and those of the additions after it. Three more
// serve a bias, and a factor on either.
ErrorBound sumBound(const GraphNode& node, const Evaluation& e, double terms, double divisor) {
  if (!kFloatTypes.contains(e.result.dtype())) return {};
  const Tensor magnitude = e.evaluate(node, e.magnitudes());
  return {.terms = terms + 3, .magnitude = magnitude, .largestSum = [=] { return largestSumIn(magnitude) * divisor; }};
}

// 8 ULP in float32 and float64. Narrow types are computed in float32, or in a few steps of their own.
ErrorBound functionBound(double floor, std::optional<Tensor> magnitude) {
  return {.steps = 4, .terms = 12, .floor = floor, .magnitude = std::move(magnitude)};
}

// A relative error d in t is one of d |t| in e^t.
ErrorBound exponentialBound(const Evaluation& e) {
  if (!kFloatTypes.contains(e.result.dtype())) return {};
  return functionBound(0, e.mapped(e.result, [](std::span<double> numbers) {
    // The exponent's field bounds the logarithm, and no libm comes in.
    for (double& y : numbers) y *= 1 + 0.7 * std::abs(exponentOf(y));
  }));
}

ErrorBound compoundBound(const Evaluation& e) {
  return {.steps = 8, .terms = 256, .floor = largestMagnitude(e.result), .forNearbyInputs = true};
}

ErrorBound GraphNode::errorBound(const Evaluation& e) const { return compoundBound(e); }

}  // namespace goldref
