#include <cmath>

#include "graph/error_bound.h"
#include "numeric/stretches.h"
#include "ops/normalize/nodes.h"

namespace goldref {
namespace {

double lengthOf(const ExponentialNode& node, const Tensor& x) {
  const int axis = wrapAxis(node.axis, x.rank());
  return static_cast<double>(splitAround(x.shape(), axis, node.spansLaterAxes ? x.rank() : axis + 1).length);
}

// For rows of n consecutive elements. Let s be a row's deviation, k s its root mean square, and z = (x - mean) / s.
// The mean is off by n U k s at most, which moves z by n U k. The variance, even as E[x^2] - mean^2, is off by
// 3 n U k^2 s^2, which moves z by half of 3 n U k^2 |z|. Each other step rounds a number below k + |z|.
ErrorBound standardizingBound(const Evaluation& e, Index n, double epsilon) {
  const Tensor& x = e.input(0);
  const double scale = largestMagnitude(e.input(1));
  const auto count = static_cast<double>(n);
  Tensor magnitude(std::max(x.dtype(), DType::Float32), x.shape());
  e.workers.share(x.size() / n, 8 * count, [&](Range rows) {
    std::vector<double> row(n);
    for (Index i = rows.begin; i < rows.end(); ++i) {
      widen(Source::of(x, i * n), n, row.data());
      double mean = 0;
      double variance = epsilon;
      for (const double number : row) mean += number / count;
      for (const double number : row) variance += (number - mean) * (number - mean) / count;
      const double k = std::sqrt(1 + mean * mean / variance);
      const double slope = k * k / std::sqrt(variance);
      for (double& number : row) number = scale * (k + slope * std::abs(number - mean));
      narrow(row.data(), Sink::of(magnitude).part({i * n, n}));
    }
  });
  return {.steps = 6,
          .terms = 2 * count,
          .floor = e.hasInput(2) ? largestMagnitude(e.input(2)) : 0,
          .magnitude = magnitude,
          .largestSum = [=] { return largestSumOfSquares(x, n); }};
}

Index trailingLength(const TrailingNormNode& node, const Tensor& x) {
  return splitAround(x.shape(), wrapAxis(node.axis, x.rank()), x.rank()).length;
}

}  // namespace

// The exponent x - max is rounded, and is no larger than |log y|. The sum has only positive terms.
ErrorBound SoftmaxNode::errorBound(const Evaluation& e) const {
  ErrorBound bound = exponentialBound(e);
  bound.terms += lengthOf(*this, e.input(0));
  return bound;
}

ErrorBound LogSoftmaxNode::errorBound(const Evaluation& e) const {
  ErrorBound bound = functionBound(1);
  bound.terms += lengthOf(*this, e.input(0));
  return bound;
}

// As x f + (bias - mean f), no term is rounded more than 6 times.
ErrorBound BatchNormNode::errorBound(const Evaluation& e) const {
  if (isTraining) return compoundBound(e);
  Inputs terms = e.magnitudes();
  terms[3] = e.mapped(terms[3].tensor(), [](std::span<double> means) {
    for (double& mean : means) mean = -mean;
  });
  return {.steps = 6, .magnitude = e.evaluate(*this, terms)};
}

ErrorBound LayerNormNode::errorBound(const Evaluation& e) const {
  return e.port == 0 ? standardizingBound(e, trailingLength(*this, e.input(0)), epsilon) : compoundBound(e);
}

ErrorBound RmsNormNode::errorBound(const Evaluation& e) const {
  const Tensor& x = e.input(0);
  const Index n = trailingLength(*this, x);
  return {.steps = 6, .terms = static_cast<double>(n), .largestSum = [=] { return largestSumOfSquares(x, n); }};
}

ErrorBound GroupNormNode::errorBound(const Evaluation& e) const {
  const auto [images, channels, positions] = splitAround(e.input(0).shape(), 1, 2);
  return standardizingBound(e, channels / groups.value_or(channels) * positions, epsilon);
}

}  // namespace goldref
