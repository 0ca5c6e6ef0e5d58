// Arithmetic on chunks of balls, and the test that decides their rounding.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/balls.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/balls-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

template <int Limbs, Ball<Limbs> (*Function)(Ball<Limbs>, Ball<Limbs>)>
void mapBinary(const Balls<Limbs>& a, const Balls<Limbs>& b, Balls<Limbs>& out) {
  const BallReader left(a);
  const BallReader right(b);
  for (Index i = 0, count = out.count; i < count; i += kLanes) store(Function(left[i], right[i]), out, i);
}

template <int Limbs>
void ifNegative(const Balls<Limbs>& test, const Balls<Limbs>& then, const Balls<Limbs>& otherwise, Balls<Limbs>& out) {
  const BallReader tests(test);
  const BallReader thens(then);
  const BallReader others(otherwise);
  for (Index i = 0, count = out.count; i < count; i += kLanes) {
    const Ball<Limbs> x = tests[i];
    Ball<Limbs> chosen = select(hasSignBit(x.mid.high) & ~hn::IsNaN(x.mid.high), thens[i], others[i]);
    chosen.radius = hn::IfThenElse(hasKnownSign(x), chosen.radius, infinity());
    store(chosen, out, i);
  }
}

// Clamping moves no two numbers apart, so a radius still holds. A mid that is off the bound by over 4 radii has all its
// ball beyond it, since the second limb is at most half that distance.
template <int Limbs>
HWY_INLINE Ball<Limbs> atLeast(Ball<Limbs> x, V bound) {
  const Mask reaches = (x.mid.high < bound) | ((x.mid.high == bound) & (x.mid.low <= zero()));
  return {select(reaches, {bound}, x.mid), hn::IfThenZeroElse(bound - x.mid.high > x.radius * splat(4), x.radius)};
}

template <int Limbs>
void clamp(const Balls<Limbs>& x, double low, double high, Balls<Limbs>& out) {
  const BallReader in(x);
  for (Index i = 0, count = out.count; i < count; i += kLanes) {
    store(atLeast(negate(atLeast(negate(in[i]), splat(-high))), splat(low)), out, i);
  }
}

// The common case in few instructions: an exact x, and one finite value of each parameter. With d = x - centre, the
// two roundings of the product cost 2u |d| |factor| (3u covers their product too), and the last one u of the result.
// It does not notice an exact result unless d is zero, and leaves that to the next tier.
template <int Limbs>
bool affine(const Balls<Limbs>& x, const Balls<Limbs>& centre, const Balls<Limbs>& factor, const Balls<Limbs>& offset,
            Balls<Limbs>& out) {
  if (Limbs > 1 || !x.isExact || !centre.isExact || !offset.isExact || centre.count * factor.count * offset.count > 1)
    return false;
  const V c = splat(centre.mid[0][0]);
  const V f = splat(factor.mid[0][0]);
  const V b = splat(offset.mid[0][0]);
  const V slack = hn::MulAdd(hn::Abs(f), splat(0x3p-53), splat(factor.radius[0]));
  if (!all(hasKnownSign(BallReader(factor)[0]) & (isZero(f) | (hn::Abs(f) > splat(kSmall))))) return false;
  Mask finite = isFinite(slack);
  for (Index i = 0, count = out.count; i < count; i += kLanes) {
    const V d = load(&x.mid[0][i]) - c;
    const V y = d * f + b;
    const V spread = hn::MulAdd(hn::Abs(d), slack, hn::MulAdd(hn::Abs(y), splat(0x1p-53), splat(kUnderflow)));
    finite = finite & (spread < infinity());
    store({{y}, hn::IfThenZeroElse(isZero(hn::Min(hn::Abs(d), slack)), spread)}, out, i);
  }
  return all(finite);
}

// Lane i of the result is lane i ^ distance of v.
HWY_INLINE V swapped(V v, std::uint64_t distance) {
  return hn::TableLookupLanes(v, hn::IndicesFromVec(D(), hn::Xor(hn::Iota(DBits(), 0), splatBits(distance))));
}

template <int Limbs>
void sum(const Balls<Limbs>& x, Balls<Limbs>& out) {
  const BallReader in(x);
  const Ball<Limbs> nothing{{splat(-0.0)}};
  const Index whole = x.count - x.count % kLanes;
  Ball<Limbs> total = whole == x.count ? nothing : select(hn::FirstN(D(), x.count - whole), in[whole], nothing);
  for (Index i = 0; i < whole; i += kLanes) total = add(total, in[i]);
  for (std::uint64_t distance = kLanes / 2; distance > 0; distance /= 2) {
    total = add(total, {{swapped(total.mid.high, distance), swapped(total.mid.low, distance)},
                        swapped(total.radius, distance)});
  }
  store(total, out, 0);
}

// How far to look on each side of the mid. The factor makes up for the rounding of up to 2^40 operations on radii, and
// the second term for the rounding of `lastLimb` +/- the result.
HWY_INLINE V marginOf(V radius, V lastLimb) {
  return hn::IfThenZeroElse(isZero(radius), hn::MulAdd(radius, splat(1 + 0x1p-10), hn::Abs(lastLimb) * splat(0x1p-51)));
}

// A double that rounds into T as magnitude + offset does.
template <DType T, int Limbs>
HWY_INLINE V endOf(Number<Limbs> magnitude, V offset) {
  if constexpr (Limbs == 1) return magnitude.high + offset;
  const Number<2> end = exactSum(magnitude.high, magnitude.low + offset);
  if constexpr (T == DType::Float64) return end.high;
  // Rounding to odd keeps an inexact value off every midpoint of a narrower type.
  const Bits truncated = bitsOf(end.high) + hn::VecFromMask(DBits(), hn::RebindMask(DBits(), end.low < zero()));
  return hn::IfThenElse(hn::Abs(end.low) > zero(), fromBits(truncated | splatBits(1)), end.high);
}

// The common case in few instructions. Returns false if any element, a NaN for one, needs the general test.
[[maybe_unused]] HWY_INLINE bool roundToFloats(const BallReader<1>& in, float* out, Index count) {
  auto doubts = hn::Zero(DFloat());
  const auto step = [&](Index i, Index left) HWY_ATTR {
    const Ball<1> x = in[i];
    const V margin = marginOf(x.radius, x.mid.high);
    const auto low = hn::DemoteTo(DFloat(), x.mid.high - margin);
    const auto high = hn::DemoteTo(DFloat(), hn::IfThenElse(isZero(x.radius), x.mid.high, x.mid.high + margin));
    storeUpTo(DFloat(), low, out + i, left);
    doubts = hn::Or3(doubts, hn::Xor(low, high), low - high);
  };
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) step(i, kLanes);
  if (i < count) step(i, count - i);
  const hn::RebindToUnsigned<DFloat> bits;
  return hn::AllTrue(bits, hn::BitCast(bits, doubts) == hn::Zero(bits));
}

template <DType T, int Limbs>
Index roundAs(const Balls<Limbs>& balls, const Sink& out, Index* undecided) {
  const BallReader in(balls);
  auto* const to = static_cast<Storage<T>*>(out.data);
  const Index count = out.count;
  if constexpr (T == DType::Float32 && Limbs == 1 && kDemotesAsIeee) {
    if (HWY_LIKELY(roundToFloats(in, to, count))) return 0;
  }
  const Mask signIsCertain = splat(balls.sign == Sign::Unknown ? 0 : 1) > zero();
  Index found = 0;
  for (Index i = 0; i < count; i += kLanes) {
    const Ball<Limbs> x = in[i];
    const Number<Limbs> magnitude = magnitudeOf(x.mid);
    const V margin = marginOf(x.radius, Limbs == 1 ? x.mid.high : x.mid.low);
    const V low = endOf<T>(magnitude, hn::Neg(margin));
    const Mask positive = low > zero();
    const Bits lowCode = encodeMagnitude<T>(hn::IfThenElseZero(positive, low));
    const Bits highCode = encodeMagnitude<T>(endOf<T>(magnitude, margin));
    storeEncoded<T>(withSignOf<T>(x.mid.high, highCode), to + i, count - i);

    const Mask agree = hn::RebindMask(D(), lowCode == highCode) & (positive | signIsCertain) & isFinite(x.radius);
    const Mask decided = agree | isZero(x.radius);
    if (HWY_LIKELY(all(decided))) continue;
    std::array<std::uint8_t, 8> flags{};
    hn::StoreMaskBits(D(), decided, flags.data());
    for (Index lane = 0; lane < std::min(kLanes, count - i); ++lane) {
      if ((flags[0] >> lane & 1U) == 0) undecided[found++] = i + lane;
    }
  }
  return found;
}

template <int Limbs>
Index round(const Balls<Limbs>& balls, const Sink& out, Index* undecided) {
  Index found = 0;
  visitDType<kFloatTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR { found = roundAs<T>(balls, out, undecided); });
  return found;
}

template <int L>
constexpr BallKernels<L> kTable{.add = mapBinary<L, add<L>>,
                                .subtract = mapBinary<L, subtract<L>>,
                                .multiply = mapBinary<L, multiply<L>>,
                                .divide = mapBinary<L, divide<L>>,
                                .negate = mapUnary<L, negate<L>>,
                                .abs = mapUnary<L, absolute<L>>,
                                .sqrt = mapUnary<L, squareRoot<L>>,
                                .sum = sum<L>,
                                .ifNegative = ifNegative<L>,
                                .clamp = clamp<L>,
                                .affine = affine<L>,
                                .round = round<L>};

const BallKernels<1>* singleBallTable() { return &kTable<1>; }
const BallKernels<2>* doubleBallTable() { return &kTable<2>; }

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(singleBallTable);
HWY_EXPORT(doubleBallTable);

template <>
const BallKernels<1>& ballKernels() {
  return *HWY_DYNAMIC_DISPATCH(singleBallTable)();
}
template <>
const BallKernels<2>& ballKernels() {
  return *HWY_DYNAMIC_DISPATCH(doubleBallTable)();
}

}  // namespace goldref::simd
#endif
