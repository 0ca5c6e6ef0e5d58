#include <array>

#include "ops/normalize/moments.h"
#include "ops/normalize/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

enum Input : std::uint8_t { kX, kScale, kBias, kMean, kVariance };
enum Output : std::uint8_t { kY, kRunningMean, kRunningVariance, kBatchMean, kBatchVariance };

// X as [images, features, positions], where each feature has its own parameters.
AxisSplit featuresOf(const BatchNormNode& node, const Tensor& x) {
  return splitAround(x.shape(), 1, node.isPerActivation ? x.rank() : std::min(2, x.rank()));
}

// (x - mean) * scale / sqrt(variance + epsilon) + bias. The root is irrational or exact, and the division comes last.
void infer(const BatchNormNode& node, Operands& io) {
  const auto [images, features, positions] = featuresOf(node, io.input(kX));
  const Sink y = Sink::of(io.output(kY));
  const std::array<Layout, 2> layouts{{{{features * positions, positions, 1}}, {{0, 1, 0}}}};
  forEachRun(io.workers(), {images, features, positions}, layouts, 2, [&](const Run& run) {
    const Source x = Source::of(io.input(kX), run.offsets[0]);
    const auto parameter = [&](Input i) { return Source::of(io.input(i), run.offsets[1], run.steps[1]); };
    roundOnce(y.part({run.offsets[0], run.count}), [&]<class R>() {
      const auto factorAt = [&](Range range) {
        return Ratio<R>(R::load(parameter(kScale), range), sqrt(R::load(parameter(kVariance), range) + node.epsilon));
      };
      return [&, factorAt, first = factorAt({0, 1})](Range range) {
        const auto apply = [&](const Ratio<R>& factor) {
          return factor.affine(R::load(x, range), R::load(parameter(kMean), range), R::load(parameter(kBias), range));
        };
        return run.steps[1] == 0 ? apply(first) : apply(factorAt(range));
      };
    });
  });
}

// One feature's statistic, blended into a running one if `output` is that.
void writeStatistic(const BatchNormNode& node, const Operands& io, Output output, const Source& x, Index count,
                    Index feature, const Sink& out) {
  const bool isMean = output == kRunningMean || output == kBatchMean;
  roundOnce(out, [&]<class R>() {
    return [&, m = Moments<R>(x, count)](Range) {
      const R scale = isMean ? m.n : square(m.n);
      const R& scaled = isMean ? m.nMean : m.n2Variance;
      if (output >= kBatchMean) return scaled / scale;
      const R old = loadOne<R>(Source::of(io.input(isMean ? kMean : kVariance)), feature);
      return (old * node.momentum * scale + scaled * (R(1) - node.momentum)) / scale;
    };
  });
}

void train(const BatchNormNode& node, Operands& io) {
  const auto [images, features, positions] = featuresOf(node, io.input(kX));
  constexpr std::array kSwapFirstTwo{1, 0, 2};
  const Tensor x = transposed(io.workers(), io.input(kX).reshaped({images, features, positions}), kSwapFirstTwo);
  Tensor y(x.dtype(), x.shape());
  std::vector<std::pair<Output, Sink>> statistics;
  for (const Output output : {kRunningMean, kRunningVariance, kBatchMean, kBatchVariance}) {
    if (io.hasOutput(output)) statistics.emplace_back(output, Sink::of(io.output(output)));
  }
  const Index n = images * positions;
  io.workers().share(features, static_cast<double>(10 * n + 2000), [&](Range part) {
    for (Index f = part.begin; f < part.end(); ++f) {
      const Source row = Source::of(x, f * n);
      standardize(row, Source::of(io.input(kScale), f, 0), Source::of(io.input(kBias), f, 0), node.epsilon,
                  Sink::of(y).part({f * n, n}));
      for (const auto& [output, sink] : statistics) writeStatistic(node, io, output, row, n, f, sink.part({f, 1}));
    }
  });
  io.setOutput(kY, transposed(io.workers(), y, kSwapFirstTwo).reshaped(io.input(kX).shape()));
}

template <int Rank, DType T>
struct OpBatchNorm final : BatchNormNode {
  void eval(Operands& io) const override { (isTraining ? train : infer)(*this, io); }
};

}  // namespace

void BatchNormNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(kX);
  std::optional<Dims> parameterShape;
  if (x.hasRank()) {
    require(x.rank() > 0, "norm.rank", "the input must not be a scalar");
    parameterShape =
        x.rank() == 1 ? Dims{1} : Dims(x.dims().begin() + 1, isPerActivation ? x.dims().end() : x.dims().begin() + 2);
    constexpr std::array kNames{"input", "scale", "bias", "mean", "variance"};
    for (const Input i : {kScale, kBias, kMean, kVariance}) {
      require(v.input(i).mayHaveShape(*parameterShape), "norm.parameter", "the {} has shape {}, but must be {}",
              kNames[i], v.input(i).shapeText(), toText(*parameterShape));
    }
  }
  v.setOutput(kY, x.dtype, x.shape);
  for (int i = kRunningMean; i < v.outputCount(); ++i) {
    require(isTraining || !v.hasOutput(i), "batchnorm.outputs", "only training has statistics as outputs");
    v.setOutput(i, v.input(kMean).dtype, parameterShape);
  }
}

GOLDREF_INSTANTIATE(BatchNormNode, OpBatchNorm, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
