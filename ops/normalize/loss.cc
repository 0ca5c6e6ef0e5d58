// The losses of classification. A likelihood loss is a sum of products, and its one division comes last. A cross
// entropy adds the logarithm of a product of powers of sums of exponentials. While the weights have one sign, no two
// factors of that can cancel, so by Lindemann-Weierstrass it is irrational unless every step is exact.
#include <algorithm>

#include "numeric/convert.h"
#include "ops/normalize/nodes.h"
#include "ops/normalize/rows.h"
#include "ops/normalize/softmax.h"
#include "ops/op.h"

namespace goldref {
namespace {

enum Input : std::uint8_t { kScores, kLabels, kWeights };
using enum LossNode::Reduction;

// The samples that are not ignored.
class Samples {
 public:
  Samples(const LossNode& node, const Operands& io) : io_(io), split_(splitAround(io.input(kScores).shape(), 1, 2)) {
    for (Index place = 0; const Index label : integersOf(io.input(kLabels))) {
      if (label != node.ignoredLabel) {
        places_.push_back(place);
        labels_.push_back(label);
        labelled_.push_back((place / split_.inner * split_.length + label) * split_.inner + place % split_.inner);
      }
      ++place;
    }
    if (!io.hasInput(kWeights)) zeros_.resize(places_.size());
  }

  [[nodiscard]] Index size() const { return std::ssize(places_); }
  [[nodiscard]] Index classes() const { return split_.length; }
  [[nodiscard]] Index placeOf(Index i) const { return places_[i]; }

  // Each sample's score for its own label.
  [[nodiscard]] Source scores() const {
    return {io_.input(kScores).dtype(), io_.input(kScores).data(), 1, labelled_.data()};
  }

  [[nodiscard]] Source weights() const {
    static constexpr double kOne = 1;
    if (!io_.hasInput(kWeights)) return {DType::Float64, &kOne, 1, zeros_.data()};
    return {io_.input(kWeights).dtype(), io_.input(kWeights).data(), 1, labels_.data()};
  }

  template <Reals R>
  [[nodiscard]] R logProbability(Index i) const {
    const Source row = Source::of(io_.input(kScores), labelled_[i] - labels_[i] * split_.inner, split_.inner);
    return LogProbabilities<R>(row, classes())({labels_[i], 1});
  }

 private:
  const Operands& io_;
  AxisSplit split_;
  Shape places_;
  Shape labels_;
  Shape labelled_;
  Shape zeros_;
};

// Writes the samples' losses to their places, and +0 to the others.
void spread(const Samples& samples, const Tensor& losses, Operands& io) {
  clear(io.output(0));
  const Sink y = Sink::of(io.output(0));
  for (Index i = 0; i < samples.size(); ++i) copyElements(Source::of(losses, i), y.part({samples.placeOf(i), 1}));
}

// The sum or the mean, from the weighted sum of the log-probabilities.
template <Reals R>
R reduced(const LossNode& node, const Samples& samples, const R& weightedSum) {
  if (node.reduction == Sum) return 0 - weightedSum;
  return (0 - weightedSum) / sumAlong<R>(samples.size(), [&](Range part) { return R::load(samples.weights(), part); });
}

void likelihoodLoss(const LossNode& node, const Samples& samples, const Source& logProbabilities, Operands& io) {
  if (node.reduction == None) {
    Tensor losses(io.input(kScores).dtype(), {samples.size()});
    roundEach(
        Sink::of(losses), [](const auto& y, const auto& w) { return -y * w; }, logProbabilities, samples.weights());
    return spread(samples, losses, io);
  }
  roundOnce(Sink::of(io.output(0)), [&]<class R>() {
    const auto weighted = [&](Range part) {
      return R::load(logProbabilities, part) * R::load(samples.weights(), part);
    };
    return [&, weighted](Range) { return reduced(node, samples, sumAlong<R>(samples.size(), weighted)); };
  });
}

// Each sample's log-probability times its factor.
Tensor scaledLogProbabilities(const Workers& workers, const Samples& samples, FunctionRef<double(Index)> factor,
                              DType dtype) {
  Tensor results(dtype, {samples.size()});
  workers.share(samples.size(), 10 * static_cast<double>(samples.classes()) + 1000, [&](Range part) {
    for (Index i = part.begin; i < part.end(); ++i) {
      roundOnce(Sink::of(results).part({i, 1}),
                [&]<class R>() { return [&](Range) { return samples.logProbability<R>(i) * factor(i); }; });
    }
  });
  return results;
}

bool hasWeightsOfBothSigns(const Samples& samples) {
  std::vector<double> weights(samples.size());
  widen(samples.weights(), samples.size(), weights.data());
  return std::ranges::any_of(weights, [](double w) { return w < 0; }) &&
         std::ranges::any_of(weights, [](double w) { return w > 0; });
}

void crossEntropyLoss(const LossNode& node, Operands& io) {
  const Samples samples(node, io);
  const auto weight = [&](Index i) { return widened(samples.weights(), i); };
  if (node.reduction == None) {
    const auto negatedWeight = [&](Index i) { return -weight(i); };
    spread(samples, scaledLogProbabilities(io.workers(), samples, negatedWeight, io.input(kScores).dtype()), io);
  } else if (hasWeightsOfBothSigns(samples)) {
    // No precision could prove that two logarithms cancel, so they are rounded first.
    const Tensor rounded = scaledLogProbabilities(io.workers(), samples, [](Index) { return 1.0; }, DType::Float64);
    likelihoodLoss(node, samples, Source::of(rounded), io);
  } else {
    roundOnce(Sink::of(io.output(0)), [&]<class R>() {
      const auto weighted = [&](Index i) {
        if (i % kChunk == 0) Heartbeat::beatOnThisThread();
        return samples.logProbability<R>(i) * weight(i);
      };
      return [&, weighted](Range) { return reduced(node, samples, sumAcross<R>(samples.size(), weighted)); };
    });
  }
  if (!io.hasOutput(1)) return;
  const Tensor& scores = io.input(kScores);
  io.setOutput(1, scores.size() == 0 ? scores : mapRows(io.workers(), scores, {1}, &logSoftmax));
}

template <int Rank, DType T>
struct OpLikelihoodLoss final : LikelihoodLossNode {
  void eval(Operands& io) const override {
    const Samples samples(*this, io);
    likelihoodLoss(*this, samples, samples.scores(), io);
  }
};

template <int Rank, DType T>
struct OpCrossEntropyLoss final : CrossEntropyLossNode {
  void eval(Operands& io) const override { crossEntropyLoss(*this, io); }
};

void checkLabels(const LossNode& node, Validation& v, Dim classes) {
  const std::optional<Shape> labels = v.integers(kLabels);
  if (!labels) return;
  const auto stray = std::ranges::find_if(*labels, [&](Index label) {
    return label != node.ignoredLabel && (label < 0 || (classes.isKnown() && label >= *classes));
  });
  if (stray == labels->end()) return;
  fail(Status::Invalid, "loss.label", "label {} at element {} is not one of the {} classes", *stray,
       stray - labels->begin(), classes.text());
}

}  // namespace

void LossNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& scores = v.input(kScores);
  const TensorInfo& labels = v.input(kLabels);
  std::optional<Dims> sampleShape = labels.shape;
  Dim classes;
  if (scores.hasRank()) {
    require(scores.rank() >= 2, "loss.shapes", "scores {} need a batch and classes", scores.shapeText());
    classes = scores[1];
    Dims expected = scores.dims();
    expected.erase(expected.begin() + 1);
    require(labels.mayHaveShape(expected), "loss.shapes", "the labels have shape {}, but scores {} need {}",
            labels.shapeText(), scores.shapeText(), toText(expected));
    sampleShape = labels.hasRank() ? broadcast(expected, labels.dims()) : expected;
  }
  if (v.hasInput(kWeights)) {
    require(v.input(kWeights).mayHaveShape({classes}), "loss.shapes", "the weights have shape {}, but must be [{}]",
            v.input(kWeights).shapeText(), classes.text());
  }
  checkLabels(*this, v, classes);
  v.setOutput(0, scores.dtype, reduction == None ? sampleShape : Dims());
  v.setOutput(1, scores.dtype, scores.shape);
}

GOLDREF_INSTANTIATE(CrossEntropyLossNode, OpCrossEntropyLoss, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LikelihoodLossNode, OpLikelihoodLoss, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
