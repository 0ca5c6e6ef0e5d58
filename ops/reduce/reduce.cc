// The reductions. Each sum of powers is exact at a high enough precision. What is then done to it is one division or
// root, or a logarithm, which is irrational unless it is 0. So the last tier ends.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "numeric/convert.h"
#include "ops/reduce/groups.h"
#include "ops/reduce/integers.h"
#include "ops/reduce/norms.h"

namespace goldref {
namespace {

constexpr auto kItself = [](const auto& x) { return x; };

void sum(const Groups& groups) {
  if (groups.sumStepwise(1)) return;
  groups.round([&]<class R>(Range batch) { return groups.sum<R>(batch, kItself); });
}

void mean(const Groups& groups) {
  if (groups.sumStepwise(static_cast<double>(groups.size()))) return;
  groups.round(
      [&]<class R>(Range batch) { return groups.sum<R>(batch, kItself) / static_cast<double>(groups.size()); });
}

void sumSquare(const Groups& groups) {
  groups.round([&]<class R>(Range batch) { return groups.sum<R>(batch, square<R>); });
}

void l1(const Groups& groups) {
  groups.round([&]<class R>(Range batch) { return groups.sum<R>(batch, abs<R>); });
}

void l2(const Groups& groups) {
  groups.round([&]<class R>(Range batch) { return sqrt(groups.sum<R>(batch, square<R>)); });
}

void logSum(const Groups& groups) {
  groups.round([&]<class R>(Range batch) { return log(groups.sum<R>(batch, kItself)); });
}

// s + log sum e^(x - s), where s is the finite number nearest to the largest term. By Lindemann-Weierstrass that is
// irrational unless only one term is finite, and then every step is exact.
void logSumExp(const Groups& groups) {
  const DType dtype = groups.outputs().dtype;
  const Tensor largest = scalarTensor(dtype, largestValue(dtype));
  Tensor shifts(dtype, {groups.outputs().count});
  groups.fold(Arithmetic::Max, -HUGE_VAL, Sink::of(shifts));
  combine(Arithmetic::Min, Source::of(shifts), Source::of(largest, 0, 0), Sink::of(shifts));
  const Tensor lowest = scalarTensor(dtype, -largestValue(dtype));
  combine(Arithmetic::Max, Source::of(shifts), Source::of(lowest, 0, 0), Sink::of(shifts));
  groups.round([&]<class R>(Range batch) {
    const R shift = R::load(Source::of(shifts), batch);
    return shift + log(groups.sum<R>(batch, [&](const R& x) { return exp(x - shift); }));
  });
}

// In row-major order, in float64.
void product(const Groups& groups) {
  groups.forEachBatch([&](Range batch) {
    std::array<double, kChunk> products;
    std::array<double, kChunk> terms;
    std::fill_n(products.begin(), batch.count, 1);
    if (batch.count == 1) {
      for (const Range part : chunksOf({0, groups.size()}, kChunk)) {
        widen(groups.along(batch.begin).from(part.begin), part.count, terms.data());
        products[0] = std::accumulate(terms.begin(), terms.begin() + part.count, products[0], std::multiplies());
      }
    } else {
      for (Index i = 0; i < groups.size(); ++i) {
        widen(groups.across(i, batch.begin), batch.count, terms.data());
        std::transform(terms.begin(), terms.begin() + batch.count, products.begin(), products.begin(),
                       std::multiplies());
      }
    }
    narrow(products.data(), groups.outputs().part(batch));
  });
}

}  // namespace

// m (sum (|x| / m)^p)^(1 / p), where m is the largest |x|. A fractional power can be rational though its steps are not,
// so here the quotients, the powers, their sum and 1 / p are each rounded to float64.
void steppedNorm(const Source& x, Index count, double p, const Sink& y) {
  std::vector<double> ratios(count);
  widen(x, count, ratios.data());
  double largest = 0;
  for (const double term : ratios) largest = std::isnan(term) ? term : std::max(largest, std::abs(term));
  if (largest == 0 || !std::isfinite(largest)) return setAll(largest, y);
  for (double& ratio : ratios) ratio = std::abs(ratio) / largest;

  Tensor powers(DType::Float64, {count});
  roundEach(
      Sink::of(powers), [&]<class R>(const R& ratio) { return pow(ratio, R(p)); },
      Source{DType::Float64, ratios.data()});
  double total = 0;
  roundOnce({DType::Float64, &total, 1}, [&]<class R>() {
    return [&](Range) { return sumAlong<R>(count, [&](Range part) { return R::load(Source::of(powers), part); }); };
  });
  roundOnce(y, [&]<class R>() { return [&](Range) { return pow(R(total), R(1 / p)) * largest; }; });
}

namespace {

void lp(const Groups& groups, double p) {
  if (!isExactOrder(p)) {
    return groups.forEach(
        [&](Index i) { steppedNorm(groups.along(i), groups.size(), p, groups.outputs().part({i, 1})); });
  }
  groups.round([&]<class R>(Range batch) {
    return nthRoot(groups.sum<R>(batch, [&](const R& x) { return pow(abs(x), R(p)); }), static_cast<int>(p));
  });
}

template <class Node, void (*OfFloats)(const Groups&), IntegerReduction OfIntegers>
struct Reduction {
  template <int Rank, DType T>
  struct Op final : Node {
    void eval(Operands& io) const override {
      const Groups groups(*this, io);
      kFloatTypes.contains(T) ? OfFloats(groups) : reduceIntegers(OfIntegers, groups, io);
    }
  };
};

template <int Rank, DType T>
struct OpReduceLp final : ReduceLpNode {
  void eval(Operands& io) const override { lp({*this, io}, p); }
};

template <int Rank, DType T>
struct OpReduceMax final : ReduceMaxNode {
  void eval(Operands& io) const override {
    const Groups groups(*this, io);
    groups.fold(Arithmetic::Max, -HUGE_VAL, groups.outputs());
  }
};

template <int Rank, DType T>
struct OpReduceMin final : ReduceMinNode {
  void eval(Operands& io) const override {
    const Groups groups(*this, io);
    groups.fold(Arithmetic::Min, T == DType::Bool ? 1 : HUGE_VAL, groups.outputs());
  }
};

using enum IntegerReduction;
constexpr DTypeSet kSummed = kFloatTypes | kWideIntegerTypes;

}  // namespace

GOLDREF_INSTANTIATE(ReduceL1Node, Reduction<ReduceL1Node, l1, L1>::Op, RoundedOnce, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceL2Node, Reduction<ReduceL2Node, l2, L2>::Op, RoundedOnce, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceLogSumExpNode, Reduction<ReduceLogSumExpNode, logSumExp, LogSumExp>::Op, RoundedOnce, AnyRank,
                    kSummed)
GOLDREF_INSTANTIATE(ReduceLogSumNode, Reduction<ReduceLogSumNode, logSum, LogSum>::Op, RoundedOnce, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceLpNode, OpReduceLp, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(ReduceMaxNode, OpReduceMax, Exact, AnyRank, kNumberTypes | DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReduceMeanNode, Reduction<ReduceMeanNode, mean, Mean>::Op, RoundedOnce, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceMinNode, OpReduceMin, Exact, AnyRank, kNumberTypes | DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReduceProdNode, Reduction<ReduceProdNode, product, Product>::Op, Stepped, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceSumNode, Reduction<ReduceSumNode, sum, Sum>::Op, RoundedOnce, AnyRank, kSummed)
GOLDREF_INSTANTIATE(ReduceSumSquareNode, Reduction<ReduceSumSquareNode, sumSquare, SumSquare>::Op, RoundedOnce, AnyRank,
                    kSummed)

}  // namespace goldref
