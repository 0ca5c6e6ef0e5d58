#include "numeric/accumulator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "core/function_ref.h"
#include "numeric/big_float.h"

namespace goldref {
namespace {

using Order = FloatAccumulation::Order;

constexpr mpfr_prec_t kExactSumBits = 4300;  // products of doubles lie between 2^-2148 and 2^2048

double rounded(BigFloat& x, const FloatRounding& rounding) {
  using enum FloatRounding::Mode;
  if (mpfr_regular_p(x) == 0) return mpfr_get_d(x, MPFR_RNDN);
  const FloatFormat& format = rounding.format;
  const double sign = mpfr_sgn(x);
  const auto lastPlace = static_cast<int>(std::max<long>(mpfr_get_exp(x) - 1, 1 - format.bias) - format.mantissaBits);
  mpfr_mul_2si(x, x, -lastPlace, MPFR_RNDN);
  (rounding.mode == NearestEven ? mpfr_roundeven : rounding.mode == NearestAway ? mpfr_round : mpfr_trunc)(x, x);
  const double magnitude = std::ldexp(std::abs(mpfr_get_d(x, MPFR_RNDN)), lastPlace);
  const double largest = std::ldexp(2 - std::ldexp(1.0, -format.mantissaBits), format.bias);
  if (magnitude > largest) return sign * (rounding.mode == TowardZero ? largest : HUGE_VAL);
  return sign * (rounding.flushes && magnitude < std::ldexp(1.0, 1 - format.bias) ? 0 : magnitude);
}

double addedExactly(const simd::Terms& terms, Index column, double start, const FloatRounding& rounding) {
  BigFloat sum(kExactSumBits);
  BigFloat product(106);
  mpfr_set_d(sum, start, MPFR_RNDN);
  for (Index k = 0; k < terms.depth; ++k) {
    mpfr_set_d(product, terms.a[k], MPFR_RNDN);
    mpfr_mul_d(product, product, terms.b[k * terms.pitch + column], MPFR_RNDN);
    mpfr_add(sum, sum, product, MPFR_RNDN);
  }
  return rounded(sum, rounding);
}

class Accumulator {
 public:
  Accumulator(const simd::Terms& terms, const FloatAccumulation& how) : terms_(terms), how_(how) {}

  // Adds the terms of `block` in one step.
  void addBlock(Range block, AccumulatorRow& sums) {
    if (!how_.roundsProducts) return addAndRound(termsOf(block), how_.rounding, sums.data());
    ones_.resize(std::max<std::size_t>(ones_.size(), block.count), 1);
    products_.resize(ones_.size());
    for (Index k = 0; k < block.count; ++k) {
      std::fill_n(products_[k].begin(), terms_.columns, -0.0);
      addAndRound(termsOf({block.begin + k, 1}), how_.rounding, products_[k].data());
    }
    addAndRound({ones_.data(), products_.front().data(), kChunk, block.count, terms_.columns, terms_.areWide},
                how_.rounding, sums.data());
  }

  void add(const AccumulatorRow& addend, AccumulatorRow& sums) const {
    addAndRound({ones_.data(), addend.data(), 0, 1, terms_.columns, terms_.areWide}, how_.rounding, sums.data());
  }

  // The sum of leaf(0) to leaf(count - 1), neighbours first. Its left part is a whole tree.
  AccumulatorRow tree(Range leaves, FunctionRef<AccumulatorRow(Index)> leaf) const {
    if (leaves.count == 1) return leaf(leaves.begin);
    const auto left = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(leaves.count - 1)));
    AccumulatorRow sums = tree({leaves.begin, left}, leaf);
    add(tree({leaves.begin + left, leaves.count - left}, leaf), sums);
    return sums;
  }

  void addInBlocks(Index size, AccumulatorRow& sums) {
    for (const Range block : chunksOf({0, terms_.depth}, size)) addBlock(block, sums);
  }

  void addPairwise(AccumulatorRow& sums) {
    if (terms_.depth == 0) return;
    const auto pair = [&](Index i) {
      AccumulatorRow both;
      both.fill(-0.0);
      addBlock({2 * i, std::min<Index>(2, terms_.depth - 2 * i)}, both);
      return both;
    };
    add(tree({0, ceilDivide(terms_.depth, 2)}, pair), sums);
  }

  void addInLanes(AccumulatorRow& sums) {
    const auto lane = [&](Index i) {
      AccumulatorRow own = i == 0 ? sums : AccumulatorRow{};
      for (Index k = i; k < terms_.depth; k += how_.size) addBlock({k, 1}, own);
      return own;
    };
    const bool isTree = how_.combine == Order::Pairwise;
    sums = tree({0, isTree ? how_.size : 1}, lane);
    for (Index i = 1; !isTree && i < how_.size; ++i) add(lane(i), sums);
  }

 private:
  [[nodiscard]] simd::Terms termsOf(Range block) const {
    simd::Terms some = terms_;
    some.a += block.begin;
    some.b += block.begin * some.pitch;
    some.depth = block.count;
    return some;
  }

  const simd::Terms& terms_;
  const FloatAccumulation& how_;
  std::vector<double> ones_{1};
  std::vector<AccumulatorRow> products_;
};

}  // namespace

void addAndRound(const simd::Terms& terms, const FloatRounding& rounding, double* sums) {
  std::array<Index, kChunk> undecided;
  const Index count = simd::datapathKernels().addAndRound(terms, rounding, sums, undecided.data());
  for (const Index j : std::span(undecided).first(count)) sums[j] = addedExactly(terms, j, sums[j], rounding);
}

// A quotient of 53-bit numbers that is not a number or midpoint of the format differs from each within 110 bits.
double roundedQuotient(double dividend, double divisor, const FloatRounding& rounding) {
  BigFloat quotient(128);
  mpfr_set_d(quotient, dividend, MPFR_RNDN);
  mpfr_div_d(quotient, quotient, divisor, MPFR_RNDN);
  return rounded(quotient, rounding);
}

void accumulate(const simd::Terms& terms, const FloatAccumulation& accumulation, AccumulatorRow& sums) {
  Accumulator accumulator(terms, accumulation);
  switch (accumulation.order) {
    case Order::Sequential: return accumulator.addInBlocks(1, sums);
    case Order::ExactBlocks: return accumulator.addInBlocks(accumulation.size, sums);
    case Order::Pairwise: return accumulator.addPairwise(sums);
    case Order::Lanes: return accumulator.addInLanes(sums);
  }
}

}  // namespace goldref
