// A requantizer may give the other neighbour of a value that lies near the middle between two codes, and no other code.
#include <cmath>

#include "graph/error_bound.h"
#include "numeric/stretches.h"
#include "ops/quantize/nodes.h"

namespace goldref {
namespace {

// How far each code moves when the output's scale does by a relative `shift`: by 1, or for a float to its neighbour.
ErrorBound tieBound(const GraphNode& node, const Evaluation& e, int scalePort, double shift) {
  const bool hasFloatCodes = kAllFloatTypes.contains(e.result.dtype());
  Tensor nearTie(DType::Bool, e.result.shape());
  const std::span marks = nearTie.elements<bool>();
  std::ranges::fill(marks, false);
  Tensor gaps(DType::Float64, hasFloatCodes ? e.result.shape() : Shape{0});
  setAll(0, Sink::of(gaps));
  const Tensor& scale = e.input(scalePort);
  for (const double factor : {1 - shift, 1 + shift}) {
    const Tensor moved = e.mapped(scale, [&](std::span<double> scales) {
      for (double& number : scales) number *= factor;
    });
    Inputs inputs = e.inputs;
    inputs[scalePort] = Tensor(scale.dtype(), scale.shape());
    convert(Source::of(moved), Sink::of(inputs[scalePort].tensor()));
    const Tensor codes = e.evaluate(node, inputs);
    const auto width = static_cast<std::size_t>(bytesOf(codes.dtype()));
    const std::span before(static_cast<const std::uint8_t*>(e.result.data()), e.result.byteSize());
    const std::span after(static_cast<const std::uint8_t*>(codes.data()), codes.byteSize());
    // Neighbouring codes differ in their lowest byte.
    for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = marks[i] || before[i * width] != after[i * width];
    for (Index i = 0; double& gap : gaps.elements<double>()) {
      gap = std::fmax(gap, std::abs(widened(Source::of(codes), i) - widened(Source::of(e.result), i)));
      ++i;
    }
  }
  return {.nearTie = hasFloatCodes ? gaps : nearTie};
}

}  // namespace

// The quotient may be a product with the reciprocal, which is three roundings away.
ErrorBound QuantizeNode::errorBound(const Evaluation& e) const {
  const DType scale = e.input(1).dtype();
  if (!kFloatTypes.contains(scale)) return {};
  const int bits = std::min(formatOf(scale).mantissaBits, formatOf(precision.value_or(scale)).mantissaBits);
  return tieBound(*this, e, 1, std::ldexp(1, 2 - bits));
}

// A 32-bit code is rounded before it is scaled.
ErrorBound DequantizeNode::errorBound(const Evaluation& e) const {
  return {.steps = bytesOf(e.input(0).dtype()) > 1 ? 1.0 : 0.0};
}

// The scale is a rounded difference over 255, so the codes are those of inputs a rounding or two away.
ErrorBound DynamicQuantizeNode::errorBound(const Evaluation& /*e*/) const {
  return {.steps = 3, .forNearbyInputs = true};
}

// A multiplier of 16 bits or more is off by 2^-15 of the value. Rounding twice moves the tie by one unit of the
// accumulator, and by a quarter of a code at most.
ErrorBound QuantizedProductNode::errorBound(const Evaluation& e) const {
  if (e.result.dtype() == DType::Int32) return {};
  if (kByteFloatTypes.contains(e.result.dtype()))
    return tieBound(*this, e, y.scale,
                    std::ldexp(1, std::max(-15, 2 - formatOf(e.input(y.scale).dtype()).mantissaBits)));
  if (!kAllIntegerTypes.contains(e.result.dtype())) return compoundBound(e);
  Inputs inputs = e.inputs;
  inputs[y.scale] = inputs[y.zeroPoint] = Value();
  for (const int port : {a.scale, b.scale}) inputs[port] = e.mapped(e.input(port), [](std::span<double>) {});
  const Tensor real = e.evaluate(*this, inputs);
  const double step = largestMagnitude(e.input(y.scale));
  const double unit = std::min(largestMagnitude(e.input(a.scale)) * largestMagnitude(e.input(b.scale)) / step, 0.25);
  Tensor nearTie(DType::Bool, e.result.shape());
  forEachStretch(e.workers, real.size(), [&](Range range) {
    const Stretch values(Source::of(real), range);
    for (Index i = 0; i < range.count; ++i) {
      const double value = std::min(std::abs(values[i]) / step, 1024.0);
      const double fraction = value - static_cast<int>(value);
      nearTie.elements<bool>()[range.begin + i] = std::abs(fraction - 0.5) <= unit + 0x1p-15 * value;
    }
  });
  return {.nearTie = nearTie};
}

// Operands are scaled and rounded before they meet, so the error can be that of a sum 2^9 times the size.
ErrorBound QLinearNode::errorBound(const Evaluation& e) const { return tieBound(*this, e, y.scale, 0x1p-11); }

// Tables of exponentials and a reciprocal in fixed point are good to a code, not to a tie.
ErrorBound QLinearSoftmaxNode::errorBound(const Evaluation& /*e*/) const {
  return {.nearTie = scalarTensor(DType::Bool, 1)};
}

}  // namespace goldref
