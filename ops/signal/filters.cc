// Windows and the mel filter bank, in float64.
#include <cmath>

#include "numeric/convert.h"
#include "ops/elementwise/nodes.h"
#include "ops/op.h"
#include "ops/signal/fourier.h"
#include "ops/signal/nodes.h"
#include "ops/signal/rules.h"

namespace goldref {
namespace {

using steps::Array;
using enum MelWeightMatrixNode::Input;

Array windowOf(const CosineWindowNode& node, const Workers& workers, Index size) {
  const Index period = node.isPeriodic ? size : size - 1;
  if (period == 0) return steps::number(workers, NAN);
  // Both a turn and half of one are whole numbers of these steps, and so is a quarter.
  const Array table = cosinesOfTurn(workers, checkedMultiply(period, 4));
  const std::span cosines = table.tensor().elements<double>();
  const auto element = [&, p = node.polynomial](Index i) {
    const Index k = std::min(i, period - i);
    const double halfSine = cosines[period - 2 * k];
    // Near the ends, 1 - cos would cancel.
    const double hann = 6 * k < period ? halfSine * halfSine : (1 - cosines[4 * k]) / 2;
    return (p.constant + hann * (p.linear + hann * p.quadratic)) / p.divisor;
  };
  return steps::tabulate(workers, size, element);
}

void window(const CosineWindowNode& node, Operands& io) {
  const Tensor values = windowOf(node, io.workers(), io.outputShape(0).front()).tensor();
  const Sink y = Sink::of(io.output(0));
  if (kFloatTypes.contains(y.dtype)) return narrow(values.elements<double>().data(), y);
  if (const std::optional<Index> i = convert(Source::of(values), y)) {
    io.reportUnpredictable("signal.window", fmt::format("element {} is {}, which {} cannot hold", *i,
                                                        values.elements<double>()[*i], y.dtype));
  }
}

// The bins at which the triangles start, peak and end. Even steps of mel are a geometric sequence of 700 + hertz.
Tensor cornersOf(const Operands& io) {
  const auto scalar = [&](int input) { return Array(io, input).as(DType::Float64).reshaped({}); };
  const Index corners = checkedAdd(io.outputShape(0)[1], 2);
  const Array fractions = steps::tabulate(
      io.workers(), corners, [&](Index i) { return static_cast<double>(i) / static_cast<double>(corners); });
  const Array base = scalar(LowerEdge) + 700;
  const Array growth = steps::evaluate(PowNode(), {(scalar(UpperEdge) + 700) / base, fractions});
  const Array hertz = scalar(LowerEdge) + base * (growth - 1);
  // The bound keeps a corner far outside the matrix finite.
  return steps::evaluate(FloorNode(), {minimum((scalar(DftLength) + 1) * hertz / scalar(SampleRate), 0x1p1000)})
      .tensor();
}

void melWeights(Operands& io) {
  const Tensor corners = cornersOf(io);
  Tensor& y = io.output(0);
  clear(y);
  const Index bins = y.shape()[0];
  const Index bands = y.shape()[1];
  for (Index band = 0; band < bands; ++band) {
    const double start = corners.elements<double>()[band];
    const double peak = corners.elements<double>()[band + 1];
    const double end = corners.elements<double>()[band + 2];
    for (auto i = static_cast<Index>(std::min(start, static_cast<double>(bins))); i < bins; ++i) {
      const auto bin = static_cast<double>(i);
      if (bin > end) break;
      const double weight = bin == peak ? 1 : bin < peak ? (bin - start) / (peak - start) : (end - bin) / (end - peak);
      convert({DType::Float64, &weight}, Sink::of(y).part({i * bands + band, 1}));
    }
  }
}

template <int Rank, DType T>
struct OpCosineWindow final : CosineWindowNode {
  void eval(Operands& io) const override { window(*this, io); }
};

template <int Rank, DType T>
struct OpMelWeightMatrix final : MelWeightMatrixNode {
  void eval(Operands& io) const override { melWeights(io); }
};

// `least` stands in for an edge that is not known yet.
double checkedEdge(Validation& v, int input, std::string_view name, double least) {
  requireScalar(v.input(input), name);
  const Value* const known = v.value(input);
  const double hertz = known != nullptr ? widened(Source::of(known->tensor()), 0) : least;
  require(hertz >= least && std::isfinite(hertz), "signal.edges", "{} is {}, but must be finite and at least {}", name,
          hertz, least);
  return hertz;
}

}  // namespace

void CosineWindowNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, dtype, Dims{checkedCount(v, 0, "size", leastSize)});
}

void MelWeightMatrixNode::checkTensorAttributes(Validation& v) const {
  checkedCount(v, SampleRate, "sample_rate", 1);
  checkedEdge(v, UpperEdge, "upper_edge_hertz", checkedEdge(v, LowerEdge, "lower_edge_hertz", 0));
  v.setOutput(
      0, dtype,
      Dims{oneSidedLength(checkedCount(v, DftLength, "dft_length", 0)), checkedCount(v, Bands, "num_mel_bins", 0)});
}

GOLDREF_INSTANTIATE(CosineWindowNode, OpCosineWindow, Stepped, AnyRank, kNumberTypes)
GOLDREF_INSTANTIATE(MelWeightMatrixNode, OpMelWeightMatrix, Stepped, AnyRank, kNumberTypes)

}  // namespace goldref
