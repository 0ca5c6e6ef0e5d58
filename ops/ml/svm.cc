// Support vector machines, laid out as LIBSVM stores them. docs/operators/ml.md lists the steps.
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/elementwise/broadcast.h"
#include "ops/ml/scores.h"

namespace goldref::ml {
namespace {

Index vectorsOf(const SvmNode& node) { return std::ranges::fold_left(node.vectorsPerClass, Index{0}, checkedAdd); }

Index pairsOf(Index classes) { return checkedMultiply(classes, classes - 1) / 2; }

// Calls use(first, second, number) for each pair of classes, in the order of their decisions.
template <class Use>
void forEachPair(Index classes, const Use& use) {
  for (Index first = 0, number = 0; first < classes; ++first) {
    for (Index second = first + 1; second < classes; ++second) use(first, second, number++);
  }
}

// e^(-gamma |x - v|^2). The exponent is exact at a high enough precision, and the power irrational unless that is 0.
Tensor radialKernels(const Workers& workers, const SvmNode& node, const Tensor& x, Index vectors) {
  const Index features = x.shape()[1];
  const Tensor byFeature = transposed(workers, node.vectors.reshaped({vectors, features}), std::array{1, 0});
  Tensor kernels(DType::Float32, {x.shape()[0], vectors});
  workers.share(x.shape()[0], static_cast<double>(vectors * (2 * features + 10)), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end(); ++row) {
      roundOnce(Sink::of(kernels).part({row * vectors, vectors}), [&]<class R>() {
        return [&](Range part) {
          const R distance = sumAcross<R>(features, [&](Index i) {
            return square(R::load(Source::of(byFeature, i * vectors), part) -
                          loadOne<R>(Source::of(x), row * features + i));
          });
          return exp(distance * -node.gamma);
        };
      });
    }
  });
  return kernels;
}

// For each row and support vector.
Tensor kernelsOf(const Workers& workers, const SvmNode& node, const Tensor& x, Index vectors) {
  using enum SvmNode::Kernel;
  if (node.kernel == Radial) return radialKernels(workers, node, x, vectors);
  const auto offset = static_cast<float>(node.kernel == Linear ? 0 : node.coef0);
  Tensor dots = linearScores(workers, x, node.vectors, vectors, {DType::Float32, &offset, 0},
                             node.kernel == Linear ? 1 : node.gamma);
  if (node.kernel == Linear) return dots;
  if (node.kernel == Sigmoid) return applied(workers, TanhNode(), dots);
  Tensor powers(DType::Float32, dots.shape());
  forEachPart(workers, dots, powers, 8, [&](const Source& bases, const Sink& out) {
    roundEach(out, [&]<class R>(const R& base) { return pow(base, R(node.degree)); }, bases);
  });
  return powers;
}

// The support vectors of one class, with the coefficients that they have in one decision.
struct Side {
  Range vectors;
  Index coefficientRow = 0;
};

std::vector<std::array<Side, 2>> sidesOfDecisions(const SvmNode& node) {
  if (!node.labels) return {{Side{{0, vectorsOf(node)}}, Side{}}};
  std::vector<Range> ofClass;
  for (const Index count : node.vectorsPerClass) ofClass.push_back({ofClass.empty() ? 0 : ofClass.back().end(), count});
  std::vector<std::array<Side, 2>> sides;
  forEachPair(node.classes(), [&](Index first, Index second, Index) {
    sides.push_back({Side{ofClass[first], second - 1}, Side{ofClass[second], first}});
  });
  return sides;
}

// The sum of coefficient times kernel, plus rho, which is exact at a high enough precision.
Tensor decisionsOf(const Workers& workers, const SvmNode& node, const Tensor& x) {
  constexpr Index kKernelsAtOnce = 1 << 20;
  const Index vectors = vectorsOf(node);
  const std::vector<std::array<Side, 2>> sides = sidesOfDecisions(node);
  const Index count = std::ssize(sides);
  Tensor decisions(DType::Float32, {x.shape()[0], count});
  for (const Range rows : chunksOf({0, x.shape()[0]}, ceilDivide(kKernelsAtOnce, vectors))) {
    const Tensor block =
        Tensor::view(x.dtype(), {rows.count, x.shape()[1]}, Source::of(x, rows.begin * x.shape()[1]).data);
    const Tensor kernels = kernelsOf(workers, node, block, vectors);
    workers.share(rows.count * count, static_cast<double>(vectors + 400), [&](Range part) {
      for (Index i = part.begin; i < part.end(); ++i) {
        roundOnce(Sink::of(decisions).part({rows.begin * count + i, 1}), [&]<class R>() {
          return [&](Range) {
            R sum = loadOne<R>(Source::of(node.rho), i % count) + 0;
            for (const Side& side : sides[i % count]) {
              const Source weights = Source::of(node.coefficients, side.coefficientRow * vectors + side.vectors.begin);
              const Source own = Source::of(kernels, i / count * vectors + side.vectors.begin);
              sum = sum + sumAlong<R>(side.vectors.count,
                                      [&](Range terms) { return R::load(weights, terms) * R::load(own, terms); });
            }
            return sum;
          };
        });
      }
    });
  }
  return decisions;
}

// For each row, the first of the classes that win the most decisions.
std::vector<Index> winnersOf(const Tensor& decisions, Index classes) {
  std::vector<Index> winners(decisions.shape()[0]);
  std::vector<Index> wins;
  for (const float* row = decisions.elements<float>().data(); Index& winner : winners) {
    wins.assign(classes, 0);
    forEachPair(classes, [&](Index first, Index second, Index pair) { ++wins[row[pair] > 0 ? first : second]; });
    winner = std::ranges::max_element(wins) - wins.begin();
    row += decisions.shape()[1];
  }
  return winners;
}

// From each pair's probability of its first class to one for each class: the iteration of Wu, Lin and Weng, with
// LIBSVM's limits. It stops long before it converges, so its steps are part of the result.
std::vector<double> coupled(std::span<const double> ofPairs, Index classes) {
  constexpr double kLeast = 1e-7;
  std::vector<double> q(classes * classes);
  const auto rowOf = [&](Index i) { return std::span(q).subspan(i * classes, classes); };
  forEachPair(classes, [&](Index first, Index second, Index pair) {
    const double wins = std::clamp(ofPairs[pair], kLeast, 1 - kLeast);
    const double loses = 1 - wins;
    rowOf(first)[first] += loses * loses;
    rowOf(second)[second] += wins * wins;
    rowOf(first)[second] = rowOf(second)[first] = -(wins * loses);
  });
  const auto k = static_cast<double>(classes);
  std::vector<double> p(classes, 1 / k);
  std::vector<double> qp(classes);
  const auto dotWithP = [&](std::span<const double> a) {
    return std::inner_product(a.begin(), a.end(), p.begin(), 0.0);
  };
  for (Index round = 0; round < std::max<Index>(100, classes); ++round) {
    for (Index i = 0; i < classes; ++i) qp[i] = dotWithP(rowOf(i));
    double pqp = dotWithP(qp);
    if (std::ranges::all_of(qp, [&](double own) { return std::abs(own - pqp) < 0.005 / k; })) break;
    for (Index i = 0; i < classes; ++i) {
      const double step = (pqp - qp[i]) / rowOf(i)[i];
      const double total = 1 + step;
      p[i] += step;
      pqp = (pqp + step * (step * rowOf(i)[i] + 2 * qp[i])) / total / total;
      for (Index j = 0; j < classes; ++j) {
        qp[j] = (qp[j] + step * rowOf(i)[j]) / total;
        p[j] /= total;
      }
    }
  }
  std::ranges::replace_if(p, [](double own) { return std::isnan(own); }, std::numeric_limits<double>::quiet_NaN());
  return p;
}

Tensor probabilitiesOf(const Workers& workers, const SvmNode& node, const Tensor& decisions) {
  const Index pairs = decisions.shape()[1];
  const Index classes = node.classes();
  Tensor logits(DType::Float64, decisions.shape());
  for (Index i = 0; const double decision : decisions.elements<float>()) {
    logits.elements<double>()[i] =
        -(decision * node.probA.elements<float>()[i % pairs] + node.probB.elements<float>()[i % pairs]);
    ++i;
  }
  const Tensor ofPairs = applied(workers, SigmoidNode(), logits);
  Tensor probabilities(DType::Float32, {decisions.shape()[0], classes});
  workers.share(decisions.shape()[0], static_cast<double>(100 * pairs), [&](Range rows) {
    for (Index row = rows.begin; row < rows.end(); ++row) {
      narrow(coupled(ofPairs.elements<double>().subspan(row * pairs, pairs), classes).data(),
             Sink::of(probabilities).part({row * classes, classes}));
    }
  });
  return probabilities;
}

void predict(const SvmNode& node, Operands& io) {
  const Tensor x = asRows(io.input(0));
  const bool isLinear = vectorsOf(node) == 0;
  Tensor scores = isLinear ? linearScores(io.workers(), x, node.coefficients, std::max<Index>(node.classes(), 1),
                                          Source::of(node.rho, 0, 0))
                           : decisionsOf(io.workers(), node, x);
  if (node.givesSigns) {
    for (float& score : scores.elements<float>()) score = score > 0 ? 1 : -1;
  }
  if (isLinear || !node.labels) return writePredictions(node, io, scores);
  std::vector<Index> winners = winnersOf(scores, node.classes());
  if (node.probA.size() != 0) {
    scores = probabilitiesOf(io.workers(), node, scores);
  } else if (node.classes() == 2) {
    scores = withFirstClass(scores, 0);
  }
  writePredictions(node, io, scores, std::move(winners));
}

template <int Rank, DType T>
struct OpSvm final : SvmNode {
  void eval(Operands& io) const override { predict(*this, io); }
};

void requireLength(const Tensor& list, std::string_view name, Index length) {
  require(list.size() == length, "ml.length", "{} has {} entries, but must have {}", name, list.size(), length);
}

}  // namespace

void SvmNode::checkTensorAttributes(Validation& v) const {
  const RowDims x = checkedRows(v.input(0));
  require(std::ranges::all_of(vectorsPerClass, [](Index count) { return count >= 0; }), "attribute.value",
          "the numbers of support vectors {} must not be negative", toText(vectorsPerClass));
  requireLength(probB, "prob_b", probA.size());
  const Index count = vectorsOf(*this);
  if (count == 0) {
    const Index scores = std::max<Index>(classes(), 1);
    requireLength(vectors, "support_vectors", 0);
    requireLength(probA, "prob_a", 0);
    if (rho.size() != scores) requireLength(rho, "rho", 1);
    requireWeightRows(coefficients, "coefficients", scores, x.features);
    return setPredictions(*this, v, x.rows, scores);
  }
  require(!labels || (classes() >= 2 && std::ssize(vectorsPerClass) == classes()), "ml.length",
          "vectors_per_class {} must have an entry for each of at least 2 classes, and there are {}",
          toText(vectorsPerClass), classes());
  const Index decisions = labels ? pairsOf(classes()) : 1;
  requireWeightRows(vectors, "support_vectors", count, x.features);
  requireLength(coefficients, "coefficients", checkedMultiply(count, labels ? classes() - 1 : 1));
  requireLength(rho, "rho", decisions);
  if (probA.size() != 0) requireLength(probA, "prob_a", decisions);
  setPredictions(*this, v, x.rows, probA.size() != 0 || classes() == 2 ? classes() : decisions);
}

GOLDREF_INSTANTIATE(SvmNode, OpSvm, Stepped, AnyRank, kFeatureTypes)

}  // namespace goldref::ml
