#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/movement/slices.h"
#include "ops/random/nodes.h"

namespace goldref {
namespace {

using Doubles = std::array<double, kChunk>;

void forEachChunk(Operands& io, double cyclesPerElement, FunctionRef<void(Range, const Sink&)> fill) {
  const Sink y = Sink::of(io.output(0));
  io.workers().share(y.count, cyclesPerElement, [&](Range part) {
    for (const Range chunk : chunksOf(part, kChunk)) fill(chunk, y.part(chunk));
  });
}

// The fraction has the output's precision, so that [0, 1) never rounds up to 1. The last tier is exact.
void drawUniform(const RandomUniformNode& node, Operands& io) {
  const RandomStream stream = node.stream.inPass(io.occasion.pass);
  const int bits = formatOf(io.output(0).dtype()).mantissaBits + 1;
  forEachChunk(io, 10, [&](Range chunk, const Sink& y) {
    Doubles fractions;
    for (Index i = 0; i < chunk.count; ++i) fractions[i] = stream.fraction(chunk.begin + i, bits);
    roundEach(
        y, [&]<class R>(const R& u) { return (R(node.high) - node.low) * u + node.low; },
        Source{DType::Float64, fractions.data()});
  });
}

struct PointInDisc {
  double x;
  double squaredRadius;
};

// The coordinates are odd multiples of 2^-26, so the squared radius is exact, and neither it nor x is zero.
PointInDisc drawPointInDisc(std::uint64_t word) {
  const auto coordinate = [](std::uint64_t half) {
    return static_cast<double>(static_cast<std::uint32_t>(half) >> 5U | 1U) * 0x1p-26 - 1;
  };
  for (;; word = splitMix(word, 0)) {
    const double x = coordinate(word >> 32U);
    const double y = coordinate(word);
    if (x * x + y * y < 1) return {x, x * x + y * y};
  }
}

// Marsaglia's polar method. The logarithm of a rational below 1 is transcendental, and so is the result, unless the
// deviation is 0 and it is exactly the mean.
void drawNormal(const RandomNormalNode& node, Operands& io) {
  const RandomStream stream = node.stream.inPass(io.occasion.pass);
  forEachChunk(io, 40, [&](Range chunk, const Sink& y) {
    Doubles xs;
    Doubles squaredRadii;
    for (Index i = 0; i < chunk.count; ++i) {
      const PointInDisc point = drawPointInDisc(stream.word(chunk.begin + i));
      xs[i] = point.x;
      squaredRadii[i] = point.squaredRadius;
    }
    roundEach(
        y, [&]<class R>(const R& x, const R& s) { return x * node.deviation * sqrt(log(s) * -2 / s) + node.mean; },
        Source{DType::Float64, xs.data()}, Source{DType::Float64, squaredRadii.data()});
  });
}

void drawBernoulli(const BernoulliNode& node, Operands& io) {
  const RandomStream stream = node.stream.inPass(io.occasion.pass);
  forEachChunk(io, 10, [&](Range chunk, const Sink& y) {
    Doubles probabilities;
    std::array<bool, kChunk> isOne;
    widen(Source::of(io.input(0), chunk.begin), chunk.count, probabilities.data());
    for (Index i = 0; i < chunk.count; ++i) isOne[i] = stream.fraction(chunk.begin + i) < probabilities[i];
    convert({DType::Bool, isOne.data()}, y);
  });
}

void requireProbabilities(const Tensor& x) {
  Doubles values;
  for (const Range chunk : chunksOf({0, x.size()}, kChunk)) {
    widen(Source::of(x, chunk.begin), chunk.count, values.data());
    for (Index i = 0; i < chunk.count; ++i) {
      if (values[i] >= 0 && values[i] <= 1) continue;
      fail(Status::Invalid, "bernoulli.probability", "element {} is {}, outside [0, 1]", chunk.begin + i, values[i]);
    }
  }
}

// Returns false if the row is no distribution. Each weight is 0, 1 or transcendental, so the last tier ends.
bool accumulateWeights(const Source& logits, std::span<double> sums) {
  double storage = 0;
  fold(Arithmetic::Max, logits, std::ssize(sums), {logits.dtype, &storage, 1});
  const double largest = widened({logits.dtype, &storage}, 0);
  if (!std::isfinite(largest)) return false;
  Tensor weights(DType::Float32, {std::ssize(sums)});
  roundEach(Sink::of(weights), [&](const auto& x) { return exp(x - largest); }, logits);
  widen(Source::of(weights), weights.size(), sums.data());
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  return true;
}

void drawClasses(const MultinomialNode& node, Operands& io) {
  const RandomStream stream = node.stream.inPass(io.occasion.pass);
  const Tensor& x = io.input(0);
  const Index classCount = x.shape()[1];
  const Sink y = Sink::of(io.output(0));
  std::vector<std::uint8_t> isDistribution(x.shape()[0]);
  io.workers().share(x.shape()[0], 40 * static_cast<double>(classCount + node.sampleCount), [&](Range rows) {
    std::vector<double> sums(classCount);
    for (Index row = rows.begin; row < rows.end(); ++row) {
      Shape classes(node.sampleCount);
      isDistribution[row] = accumulateWeights(Source::of(x, row * classCount), sums) ? 1 : 0;
      for (Index i = 0; isDistribution[row] != 0 && i < node.sampleCount; ++i) {
        // A fraction of at most 1 - 2^-53 cannot round the product up to the total.
        const double target = stream.fraction(row * node.sampleCount + i) * sums.back();
        classes[i] = std::ranges::upper_bound(sums, target) - sums.begin();
      }
      convert({DType::Int64, classes.data()}, y.part({row * node.sampleCount, node.sampleCount}));
    }
  });
  if (const auto bad = std::ranges::find(isDistribution, 0); bad != isDistribution.end()) {
    io.reportUnpredictable(
        "multinomial.logits",
        fmt::format("row {} has no finite largest element, so it is no distribution; its samples are 0",
                    bad - isDistribution.begin()));
  }
}

template <int Rank, DType T>
struct OpRandomUniform final : RandomUniformNode {
  void eval(Operands& io) const override { drawUniform(*this, io); }
};

template <int Rank, DType T>
struct OpRandomNormal final : RandomNormalNode {
  void eval(Operands& io) const override { drawNormal(*this, io); }
};

template <int Rank, DType T>
struct OpBernoulli final : BernoulliNode {
  void eval(Operands& io) const override { drawBernoulli(*this, io); }
};

template <int Rank, DType T>
struct OpMultinomial final : MultinomialNode {
  void eval(Operands& io) const override { drawClasses(*this, io); }
};

}  // namespace

void RandomFillNode::checkTensorAttributes(Validation& v) const {
  v.forbidFolding();
  v.setOutput(0, dtype ? *dtype : v.input(0).dtype, shape ? checkedSizes(*shape) : v.input(0).shape);
}

void RandomUniformNode::checkTensorAttributes(Validation& v) const {
  require(std::isfinite(low) && std::isfinite(high) && low <= high, "random.distribution",
          "there is no uniform distribution from {} to {}", low, high);
  RandomFillNode::checkTensorAttributes(v);
}

void RandomNormalNode::checkTensorAttributes(Validation& v) const {
  require(std::isfinite(mean) && std::isfinite(deviation) && deviation >= 0, "random.distribution",
          "there is no normal distribution with mean {} and standard deviation {}", mean, deviation);
  RandomFillNode::checkTensorAttributes(v);
}

void BernoulliNode::checkTensorAttributes(Validation& v) const {
  v.forbidFolding();
  if (const Value* const known = v.value(0)) requireProbabilities(known->tensor());
  v.setOutput(0, dtype.value_or(v.input(0).dtype), v.input(0).shape);
}

void MultinomialNode::checkTensorAttributes(Validation& v) const {
  v.forbidFolding();
  require(sampleCount >= 0, "attribute.value", "sample_size is {}, but must not be negative", sampleCount);
  const Dims x = checkedDataDims(v, 2);
  require(!x[1].is(0), "random.distribution", "input {} has no class to draw", toText(x));
  v.setOutput(0, dtype, Dims{x[0], sampleCount});
}

GOLDREF_INSTANTIATE(BernoulliNode, OpBernoulli, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MultinomialNode, OpMultinomial, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(RandomNormalNode, OpRandomNormal, Stepped, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(RandomUniformNode, OpRandomUniform, Stepped, AnyRank, kFloatTypes)

}  // namespace goldref
