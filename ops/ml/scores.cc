#include "ops/ml/scores.h"

#include <array>
#include <cmath>

#include "graph/step.h"
#include "numeric/convert.h"
#include "numeric/product.h"
#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"
#include "ops/normalize/nodes.h"

namespace goldref::ml {
namespace {

// The matrix product needs products that float64 holds exactly, which these inputs do not give. Every step is exact
// at a high enough precision.
void wideLinearScores(const Workers& workers, const Tensor& x, const Tensor& weights, const Source& biases,
                      double factor, Tensor& y) {
  const Index depth = x.shape()[1];
  const Index columns = y.shape()[1];
  workers.share(y.size(), static_cast<double>(depth + 200), [&](Range part) {
    for (Index i = part.begin; i < part.end(); ++i) {
      const Source a = Source::of(x, i / columns * depth);
      const Source b = Source::of(weights, i % columns * depth);
      roundOnce(Sink::of(y).part({i, 1}), [&]<class R>() {
        return [&](Range) {
          const R dot = sumAlong<R>(depth, [&](Range terms) { return R::load(a, terms) * R::load(b, terms); });
          return dot * factor + loadOne<R>(biases, i % columns) + 0;
        };
      });
    }
  });
}

// A score that counts as zero becomes -infinity, which takes no share of a softmax.
Tensor withoutZeros(const Tensor& scores) {
  constexpr double kLargestZero = 1e-7F;
  Tensor result(scores.dtype(), scores.shape());
  std::array<double, kChunk> values;
  for (const Range chunk : chunksOf({0, scores.size()}, kChunk)) {
    widen(Source::of(scores, chunk.begin), chunk.count, values.data());
    std::replace_if(
        values.begin(), values.begin() + chunk.count, [](double s) { return std::abs(s) <= kLargestZero; }, -HUGE_VAL);
    narrow(values.data(), Sink::of(result).part(chunk));
  }
  return result;
}

Tensor probits(const Workers& workers, const Tensor& scores) {
  Tensor result(scores.dtype(), scores.shape());
  forEachPart(workers, scores, result, 1000, [](const Source& x, const Sink& y) {
    for (const Range chunk : chunksOf({0, y.count}, kChunk)) probit(x.from(chunk.begin), y.part(chunk));
  });
  return result;
}

Tensor transformed(const Workers& workers, Transform transform, const Tensor& scores) {
  switch (transform) {
    case Transform::None: break;
    case Transform::Softmax: return applied(workers, SoftmaxNode(), scores);
    case Transform::Logistic: return applied(workers, SigmoidNode(), scores);
    case Transform::SoftmaxZero: return applied(workers, SoftmaxNode(), withoutZeros(scores));
    case Transform::Probit: return probits(workers, scores);
  }
  return scores;
}

}  // namespace

void setPredictions(const PredictorNode& node, Validation& v, Dim rows, Index scores, DType dtype) {
  if (node.labels) v.setOutput(0, node.labels->dtype(), Dims{rows});
  v.setOutput(node.labels ? 1 : 0, dtype, Dims{rows, scores});
}

void requireWeightRows(const Tensor& weights, std::string_view name, Index count, Dim features) {
  require(weights.size() % count == 0, "ml.length", "the {} {} do not make {} equal rows", weights.size(), name, count);
  require(features.mayBe(weights.size() / count), "ml.features", "the input has {} features, but the {} are for {}",
          features.text(), name, weights.size() / count);
}

Tensor linearScores(const Workers& workers, const Tensor& x, const Tensor& weights, Index columns, const Source& biases,
                    double factor) {
  const Index rows = x.shape()[0];
  const Index depth = x.shape()[1];
  Tensor y(DType::Float32, {rows, columns});
  if (x.dtype() != DType::Float32) {
    wideLinearScores(workers, x, weights, biases, factor, y);
    return y;
  }
  multiply(workers, {.a = {Source::of(x), {rows, depth}, {depth, 1}},
                     .b = {Source::of(weights), {depth, 1}, {columns, depth}},
                     .c = Matrix{{biases.dtype, biases.data}, {rows, 0}, {columns, biases.stride}},
                     .alpha = factor,
                     .out = Sink::of(y),
                     .outRowStride = columns});
  return y;
}

Tensor applied(const Workers& workers, const GraphNode& node, const Tensor& x, DType dtype,
               std::vector<Diagnostic>& unpredictable) {
  const Kernel kernel{.op = node.table().find(x.rank(), x.dtype())->instantiate(node),
                      .slots = {{true, dtype, x.shape()}}};
  const Value input = x;
  Value output;
  std::ranges::move(kernel.evaluate(std::array{&input}, {&output, 1}, workers), std::back_inserter(unpredictable));
  return output.tensor();
}

Tensor applied(const Workers& workers, const GraphNode& node, const Tensor& x) {
  std::vector<Diagnostic> none;
  return applied(workers, node, x, x.dtype(), none);
}

Tensor withFirstClass(const Tensor& scores, float total) {
  Tensor pairs(DType::Float32, {scores.size(), 2});
  float* pair = pairs.elements<float>().data();
  for (const float score : scores.elements<float>()) {
    *pair++ = std::isnan(score) ? score : total - score;
    *pair++ = score;
  }
  return pairs;
}

std::vector<Index> bestColumns(const Tensor& scores) {
  const Index columns = scores.shape()[1];
  const auto isWorse = [](float a, float b) { return !std::isnan(a) && !(a >= b); };
  std::vector<Index> best(scores.shape()[0]);
  for (const float* row = scores.elements<float>().data(); Index& column : best) {
    column = std::max_element(row, row + columns, isWorse) - row;
    row += columns;
  }
  return best;
}

void writePredictions(const PredictorNode& node, Operands& io, const Tensor& scores, std::vector<Index> winners) {
  if (node.labels) {
    if (winners.empty()) winners = bestColumns(scores);
    copyElements({node.labels->dtype(), node.labels->data(), 1, winners.data()}, Sink::of(io.output(0)));
  }
  io.setOutput(node.labels ? 1 : 0, transformed(io.workers(), node.transform, scores));
}

}  // namespace goldref::ml
