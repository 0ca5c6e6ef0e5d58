// Vectors of numbers of one double, or of two (double-double), with a bound on each operation's rounding error.
// Below, u = 2^-53. The bounds assume that nothing overflows or underflows; balls-inl.h sees to the rest.
#if defined(GOLDREF_NUMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GOLDREF_NUMBERS_INL_H
#undef GOLDREF_NUMBERS_INL_H
#else
#define GOLDREF_NUMBERS_INL_H
#endif

#include "numeric/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {

// Above this, a product's rounding error is itself a double.
inline constexpr double kSmall = 0x1p-900;

// high + low, where |low| <= u |high|. With one limb, low is zero and never read.
template <int Limbs>
struct Number {
  V high;
  V low = zero();
};

// Holds the true value within `radius` of `mid`. See Balls for what a mid or radius that is not finite means.
template <int Limbs>
struct Ball {
  Number<Limbs> mid;
  V radius = zero();
};

// Knuth's two-sum.
HWY_INLINE Number<2> exactSum(V a, V b) {
  const V sum = a + b;
  const V bPart = sum - a;
  return {sum, (a - (sum - bPart)) + (b - bPart)};
}

HWY_INLINE Number<2> exactProduct(V a, V b) {
  const V product = a * b;
#if HWY_NATIVE_FMA
  return {product, hn::MulSub(a, b, product)};
#else
  // Dekker's product: halves of 26 bits multiply exactly.
  const V aScaled = a * splat(0x1p27 + 1);
  const V bScaled = b * splat(0x1p27 + 1);
  const V aHigh = aScaled - (aScaled - a);
  const V bHigh = bScaled - (bScaled - b);
  const V aLow = a - aHigh;
  const V bLow = b - bHigh;
  return {product, (((aHigh * bHigh - product) + aHigh * bLow) + aLow * bHigh) + aLow * bLow};
#endif
}

// Like exactSum, but keeps the sign of a zero.
HWY_INLINE Number<2> normalized(V high, V low) {
  const Number<2> sum = exactSum(high, low);
  return {hn::IfThenElse(isZero(low), high, sum.high), sum.low};
}

template <int Limbs>
HWY_INLINE Number<Limbs> select(Mask mask, Number<Limbs> a, Number<Limbs> b) {
  return {hn::IfThenElse(mask, a.high, b.high), hn::IfThenElse(mask, a.low, b.low)};
}

// Exact if the factor is a power of two, or its negative.
template <int Limbs>
HWY_INLINE Number<Limbs> scaled(Number<Limbs> x, V factor) {
  return {x.high * factor, Limbs == 1 ? zero() : x.low * factor};
}

template <int Limbs>
HWY_INLINE Number<Limbs> operator-(Number<Limbs> x) {
  return {hn::Neg(x.high), Limbs == 1 ? zero() : hn::Neg(x.low)};
}

template <int Limbs>
HWY_INLINE Number<Limbs> magnitudeOf(Number<Limbs> x) {
  return {hn::Abs(x.high), Limbs == 1 ? zero() : hn::Xor(x.low, hn::And(x.high, splat(-0.0)))};
}

// The radius is what was really dropped, so it is zero for an exact sum.
template <int Limbs>
HWY_INLINE Ball<Limbs> roundedSum(Number<Limbs> a, Number<Limbs> b) {
  const Number<2> highs = exactSum(a.high, b.high);
  if constexpr (Limbs == 1) {
    return {{highs.high}, hn::Abs(highs.low)};
  } else {
    const Number<2> lows = exactSum(a.low, b.low);
    const Number<2> middle = exactSum(highs.low, lows.high);
    return {normalized(highs.high, middle.high), hn::Abs(lows.low) + hn::Abs(middle.low)};
  }
}

template <int Limbs>
HWY_INLINE Ball<Limbs> roundedProduct(Number<Limbs> a, Number<Limbs> b) {
  const Number<2> highs = exactProduct(a.high, b.high);
  if constexpr (Limbs == 1) {
    return {{highs.high}, hn::Abs(highs.low)};
  } else {
    // In units of u^2 of the product: 1 for each cross term, 2 and 3 for the additions, and 1 for low * low.
    const V cross = a.high * b.low + a.low * b.high;
    return {normalized(highs.high, highs.low + cross),
            hn::IfThenZeroElse(isZero(a.low) & isZero(b.low), hn::Abs(highs.high) * splat(0x1p-102))};
  }
}

// `first` is a / b, or the square root of a, to one limb, and `back` what it gives when multiplied out again. One
// Newton step adds the second limb: the residual is at most 3u of a and known to 12u^2 of a, and dividing it by a
// slope that is right to 2u adds 9u^2, which leaves less than 2^-100 in all.
template <int Limbs>
HWY_INLINE Ball<Limbs> refined(V first, Number<Limbs> a, Ball<Limbs> back, V slope) {
  if constexpr (Limbs == 1) {
    const Mask exact = (back.mid.high == a.high) & isZero(back.radius);
    return {{first}, hn::IfThenZeroElse(exact, hn::Abs(first) * splat(0x1p-53))};
  } else {
    const Ball<2> residual = roundedSum(a, -back.mid);
    const Mask exact = isZero(residual.mid.high) & isZero(residual.radius + back.radius);
    return {normalized(first, residual.mid.high / slope), hn::IfThenZeroElse(exact, hn::Abs(first) * splat(0x1p-100))};
  }
}

template <int Limbs>
HWY_INLINE Ball<Limbs> roundedQuotient(Number<Limbs> a, Number<Limbs> b) {
  const V first = a.high / b.high;
  const Ball<Limbs> back = roundedProduct({first}, b);
  Ball<Limbs> quotient = refined(first, a, back, b.high);
  if constexpr (Limbs == 2) {
    // A quotient that is a tie of float64 needs both limbs. It is exact if the second multiplies out to the residual.
    const Ball<2> residual = roundedSum(a, -back.mid);
    const V second = residual.mid.high / b.high;
    const Number<2> rest = exactProduct(second, b.high);
    const V dropped = hn::Abs(b.low) + hn::Abs(rest.low) + hn::Abs(residual.mid.low) + residual.radius + back.radius;
    const Mask exact = (rest.high == residual.mid.high) & isZero(dropped) & (hn::Abs(rest.high) > splat(kSmall));
    quotient.radius = hn::IfThenZeroElse(exact, quotient.radius);
  }
  return quotient;
}

template <int Limbs>
HWY_INLINE Ball<Limbs> roundedRoot(Number<Limbs> a) {
  const V first = hn::Sqrt(a.high);
  return refined(first, a, roundedProduct<Limbs>({first}, {first}), first + first);
}

// For series, whose error is bounded as a whole.
template <int Limbs>
HWY_INLINE Number<Limbs> operator+(Number<Limbs> a, Number<Limbs> b) {
  return roundedSum(a, b).mid;
}
template <int Limbs>
HWY_INLINE Number<Limbs> operator-(Number<Limbs> a, Number<Limbs> b) {
  return roundedSum(a, -b).mid;
}
template <int Limbs>
HWY_INLINE Number<Limbs> operator*(Number<Limbs> a, Number<Limbs> b) {
  return roundedProduct(a, b).mid;
}
template <int Limbs>
HWY_INLINE Number<Limbs> operator/(Number<Limbs> a, Number<Limbs> b) {
  return roundedQuotient(a, b).mid;
}

template <int Limbs>
HWY_INLINE Number<Limbs> multiplyAdd(Number<Limbs> a, Number<Limbs> b, Number<Limbs> c) {
  if constexpr (Limbs == 1) return {hn::MulAdd(a.high, b.high, c.high)};
  return a * b + c;
}

}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
