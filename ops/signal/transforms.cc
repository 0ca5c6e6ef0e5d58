// DFT and STFT: which samples make each signal, and which bins are kept.
#include <functional>

#include "numeric/convert.h"
#include "ops/op.h"
#include "ops/signal/fourier.h"
#include "ops/signal/nodes.h"
#include "ops/signal/rules.h"
#include "ops/steps/shapes.h"

namespace goldref {
namespace {

using steps::Array;

// Transforms of signals that are consecutive in `x`.
struct Transforms {
  Tensor x;
  Index count;
  std::function<Index(Index signal)> firstSampleOf;
  Index samples;  // of each signal; the rest of its length is zero
  Index length;
  std::span<const double> taper = {};
  bool isInverse = false;
  bool isOneSided = false;

  [[nodiscard]] Index parts() const { return x.shape().back(); }
  [[nodiscard]] bool givesReals() const { return isInverse && isOneSided; }
  [[nodiscard]] Index bins() const { return isOneSided && !isInverse ? length / 2 + 1 : length; }
};

// Completes the spectrum of a real signal from its first half.
void mirror(std::span<Complex> spectrum) {
  const std::size_t n = spectrum.size();
  spectrum[0].imaginary = 0;
  if (n % 2 == 0) spectrum[n / 2].imaginary = 0;
  for (std::size_t k = n / 2 + 1; k < n; ++k) spectrum[k] = spectrum[n - k].conjugate();
}

// The inverse transform is the conjugate of the forward transform of the conjugate.
void load(const Transforms& job, Index i, double* numbers, std::span<Complex> signal) {
  const Index parts = job.parts();
  widen(Source::of(job.x, job.firstSampleOf(i) * parts), job.samples * parts, numbers);
  for (Index j = 0; j < job.samples; ++j) {
    const double weight = job.taper.empty() ? 1 : job.taper[j];
    signal[j] = {numbers[j * parts] * weight, parts == 2 ? numbers[2 * j + 1] * (job.isInverse ? -weight : weight) : 0};
  }
  if (job.givesReals()) mirror(signal);
}

// Adding +0 makes every zero +0.
void store(const Transforms& job, std::span<Complex> spectrum, double* numbers, const Sink& out) {
  if (job.parts() == 1) mirror(spectrum);
  const Index parts = job.givesReals() ? 1 : 2;
  for (Index k = 0, bins = job.bins(); k < bins; ++k) {
    const Complex bin = job.isInverse ? spectrum[k].conjugate() / static_cast<double>(job.length) : spectrum[k];
    numbers[k * parts] = bin.real + 0.0;
    numbers[k * parts + 1] = bin.imaginary + 0.0;
  }
  narrow(numbers, out);
}

// [signal, bin, part].
Array run(const Workers& workers, const Transforms& job) {
  Tensor y(job.x.dtype(), {job.count, job.bins(), job.givesReals() ? 1 : 2});
  if (job.length == 0) return Array(workers, y).filled(0, y.shape());
  const Index size = y.size() / job.count;
  const Fourier fourier(workers, job.length);
  workers.share(job.count, 50 * static_cast<double>(job.length), [&](Range share) {
    std::vector<double> numbers(2 * job.length);
    std::vector<Complex> signal(job.length);
    std::vector<Complex> spectrum(job.length);
    for (Index i = share.begin; i < share.end(); ++i) {
      load(job, i, numbers.data(), signal);
      fourier.transform(signal.data(), 1, spectrum.data());
      store(job, spectrum, numbers.data(), Sink::of(y).part({i * size, size}));
    }
  });
  return {workers, y};
}

// The length of the signal, where no input gives it.
Dim impliedLength(const DftNode& node, Dim samples) {
  return node.isInverse && node.isOneSided ? (samples + -1) * 2 : samples;
}

void dft(const DftNode& node, Operands& io) {
  const Array x(io, DftNode::X);
  const int rank = x.tensor().rank();
  const int axis = wrapAxis(io.hasInput(DftNode::Axis) ? integersOf(io.input(DftNode::Axis)).front() : node.axis, rank);
  const auto [outer, samples, inner] = splitAround(std::span(x.shape()).first(rank - 1), axis, axis + 1);
  const Index length =
      io.hasInput(DftNode::Length) ? integersOf(io.input(DftNode::Length)).front() : *impliedLength(node, samples);
  const Array y =
      run(io.workers(), {.x = x.reshaped({outer, samples, inner, x.length(-1)}).transposed({0, 2, 1, 3}).tensor(),
                         .count = outer * inner,
                         .firstSampleOf = [samples = samples](Index i) { return i * samples; },
                         .samples = std::min(samples, length),
                         .length = length,
                         .isInverse = node.isInverse,
                         .isOneSided = node.isOneSided});
  setOutput(io, 0, y.reshaped({outer, inner, y.length(1), y.length(2)}).transposed({0, 2, 1, 3}), x.dtype());
}

void stft(const StftNode& node, Operands& io) {
  const Tensor& x = io.input(StftNode::X);
  const Index step = integersOf(io.input(StftNode::FrameStep)).front();
  const Index frames = io.outputShape(0)[1];
  const Tensor taper = io.hasInput(StftNode::Taper) ? Array(io, StftNode::Taper).as(DType::Float64).tensor() : Tensor();
  Index length = io.hasInput(StftNode::Taper) ? taper.size() : x.shape()[1];
  if (io.hasInput(StftNode::FrameLength)) length = integersOf(io.input(StftNode::FrameLength)).front();
  const Array y =
      run(io.workers(), {.x = x,
                         .count = x.shape()[0] * frames,
                         .firstSampleOf = [&](Index i) { return i / frames * x.shape()[1] + i % frames * step; },
                         .samples = length,
                         .length = length,
                         .taper = taper.elements<double>(),
                         .isOneSided = node.isOneSided});
  setOutput(io, 0, y, x.dtype());
}

template <int Rank, DType T>
struct OpDft final : DftNode {
  void eval(Operands& io) const override { dft(*this, io); }
};

template <int Rank, DType T>
struct OpStft final : StftNode {
  void eval(Operands& io) const override { stft(*this, io); }
};

void checkParts(Dim parts, bool isOneSided, bool isInverse) {
  require(parts.mayBe(1) || parts.mayBe(2), "signal.shape", "the last axis has length {}, but must have 1 or 2",
          parts.text());
  require(!isOneSided || parts.mayBe(isInverse ? 2 : 1), "signal.onesided", "this one-sided transform needs a {} input",
          isInverse ? "complex" : "real");
}

}  // namespace

void DftNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(X);
  Dim length = v.hasInput(Length) ? checkedCount(v, Length, "dft_length", 0) : Dim();
  if (v.hasInput(Axis)) requireScalar(v.input(Axis), "axis");
  const std::optional<Shape> given = v.hasInput(Axis) ? v.integers(Axis) : Shape{axis};
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  require(x.rank() >= 2, "signal.shape", "the input has shape {}, but needs a signal's axis and one for its parts",
          x.shapeText());
  checkParts(x.dims().back(), isOneSided, isInverse);

  Dims shape = given ? Dims(x.dims().begin(), x.dims().end() - 1) : Dims(x.rank() - 1);
  shape.emplace_back(isInverse && isOneSided ? 1 : 2);
  if (given) {
    const int along = checkedAxis(given->front(), x.rank());
    require(along != x.rank() - 1, "axis.range", "axis {} holds the real and imaginary parts", given->front());
    if (!v.hasInput(Length)) length = impliedLength(*this, x[along]);
    require(*length.orElse(0) >= 0, "signal.count", "axis {} of {} has no bin to invert", along, x.shapeText());
    shape[along] = isOneSided && !isInverse ? oneSidedLength(length) : length;
  }
  v.setOutput(0, x.dtype, shape);
}

void StftNode::checkTensorAttributes(Validation& v) const {
  const Dims x = steps::checkedShape(v, X, "the signal", Dims(3), "signal.shape");
  checkParts(x[2], isOneSided, false);
  const Dim step = checkedCount(v, FrameStep, "frame_step", 1);
  Dim length = v.hasInput(Taper) ? Dim() : x[1];
  if (v.hasInput(FrameLength)) length = checkedCount(v, FrameLength, "frame_length", 0);
  length = steps::checkedShape(v, Taper, "the window", {length}, "signal.shape").front();

  Dim frames;
  if (length.isKnown() && x[1].isKnown() && step.isKnown()) {
    const Index room = *x[1] - *length;
    require(room >= -*step, "signal.frame", "frames of {} samples in a signal of {} come to a negative count", *length,
            *x[1]);
    frames = room < 0 ? 0 : Dim(room / *step) + 1;
  }
  v.setOutput(0, v.input(X).dtype, Dims{x[0], frames, isOneSided ? oneSidedLength(length) : length, 2});
}

GOLDREF_INSTANTIATE(DftNode, OpDft, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(StftNode, OpStft, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
