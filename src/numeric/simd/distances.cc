#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/distances.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/distance_kernels.h"
#include "numeric/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE Mask isBefore(Index i, Index count) { return hn::FirstN(D(), std::min(count - i, kLanes)); }
HWY_INLINE double sumOf(V v) { return hn::GetLane(hn::SumOfLanes(D(), v)); }

PairSums sumPairs(const double* a, const double* b, Index count) {
  V aSquares = zero();
  V bSquares = zero();
  V products = zero();
  V errorSquares = zero();
  for (Index i = 0; i < count; i += kLanes) {
    const Mask counts = isBefore(i, count) & isFinite(load(a + i)) & isFinite(load(b + i));
    const V x = hn::IfThenElseZero(counts, load(a + i));
    const V y = hn::IfThenElseZero(counts, load(b + i));
    aSquares = hn::MulAdd(x, x, aSquares);
    bSquares = hn::MulAdd(y, y, bSquares);
    products = hn::MulAdd(x, y, products);
    errorSquares = hn::MulAdd(x - y, x - y, errorSquares);
  }
  return {sumOf(aSquares), sumOf(bSquares), sumOf(products), sumOf(errorSquares)};
}

void radiiOf(const RadiusFormula& formula, const double* y, const double* magnitudes, const double* steps, Index count,
             double* reaches, double* radii) {
  const RadiusFormula f = formula;
  for (Index i = 0; i < count; i += kLanes) {
    const V size = hn::Abs(load(y + i));
    const V reach = splat(f.factor) * (hn::Abs(load(magnitudes + i)) + splat(f.floor)) + splat(f.relative) * size +
                    splat(f.absolute);
    const V binade = hn::And(size + reach, infinity());
    const V unit = hn::Max(binade * splat(f.epsilon), hn::Abs(load(steps + i)) * splat(f.leastUnit));
    store(reach, reaches + i);
    store(reach + splat(f.units) * unit, radii + i);
  }
}

Shares sharesOf(const double* expected, const double* actual, const double* reaches, const double* radii, Index count) {
  V largest = zero();
  V excesses = zero();
  V excessSquares = zero();
  for (Index i = 0; i < count; i += kLanes) {
    const Mask differs = isBefore(i, count) & ~(load(actual + i) == load(expected + i));
    const V error = load(actual + i) - load(expected + i);
    const V share = hn::Abs(error) / load(radii + i);
    const Mask isPlain = differs & isFinite(share);
    largest = hn::Max(largest, hn::IfThenElse(isPlain, share, hn::IfThenElseZero(differs, infinity())));
    const V beyond = hn::Abs(error) - (load(radii + i) - load(reaches + i));
    const Mask exceeds = isPlain & (beyond > zero());
    if (hn::AllFalse(D(), exceeds)) continue;
    const V excess = hn::IfThenElseZero(exceeds, hn::CopySign(beyond, error) / load(reaches + i));
    excesses = excesses + excess;
    excessSquares = hn::MulAdd(excess, excess, excessSquares);
  }
  return {hn::GetLane(hn::MaxOfLanes(D(), largest)), sumOf(excesses), sumOf(excessSquares)};
}

Index clamp(double* values, const double* lows, const double* highs, const double* margins, Index count) {
  Index outside = 0;
  for (Index i = 0; i < count; i += kLanes) {
    const V value = load(values + i);
    const V low = load(lows + i);
    const V high = load(highs + i);
    const V clamped = hn::IfThenElse(value < low, low, hn::IfThenElse(value > high, high, value));
    outside += hn::CountTrue(D(), isBefore(i, count) & (hn::Abs(value - clamped) > load(margins + i)));
    store(clamped, values + i);
  }
  return outside;
}

const DistanceKernels* distanceTable() {
  static constexpr DistanceKernels kTable{.sumPairs = sumPairs, .radii = radiiOf, .shares = sharesOf, .clamp = clamp};
  return &kTable;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(distanceTable);
const DistanceKernels& distanceKernels() { return *HWY_DYNAMIC_DISPATCH(distanceTable)(); }

}  // namespace goldref::simd
#endif
