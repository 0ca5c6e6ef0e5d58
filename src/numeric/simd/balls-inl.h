// Arithmetic on vectors of balls. A radius is a sum of products of non-negative terms, each rounded to nearest, so it
// may fall short by a few u per operation. Whoever rounds a ball makes up for that.
#if defined(GOLDREF_BALLS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GOLDREF_BALLS_INL_H
#undef GOLDREF_BALLS_INL_H
#else
#define GOLDREF_BALLS_INL_H
#endif

#include "numeric/simd/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {

// Underflow costs a few times 2^-1074 per operation, which this covers.
inline constexpr double kUnderflow = 0x1p-1020;

template <int Limbs>
class BallReader {
 public:
  explicit BallReader(const Balls<Limbs>& balls)
      : balls_(balls), midMask_(balls.count == 1 ? 0 : -1), radiusMask_(balls.isExact ? 0 : midMask_) {}

  HWY_INLINE Ball<Limbs> operator[](Index i) const {
    return {{load(&balls_.mid[0][i & midMask_]), Limbs == 1 ? zero() : load(&balls_.mid[Limbs - 1][i & midMask_])},
            load(&balls_.radius[i & radiusMask_])};
  }

 private:
  const Balls<Limbs>& balls_;
  Index midMask_;
  Index radiusMask_;
};

template <int Limbs>
HWY_INLINE void store(const Ball<Limbs>& ball, Balls<Limbs>& out, Index i) {
  store(ball.mid.high, &out.mid[0][i]);
  if constexpr (Limbs == 2) store(ball.mid.low, &out.mid[1][i]);
  store(ball.radius, &out.radius[i]);
}

template <int Limbs, Ball<Limbs> (*Function)(Ball<Limbs>)>
void mapUnary(const Balls<Limbs>& x, Balls<Limbs>& out) {
  const BallReader in(x);
  for (Index i = 0, count = out.count; i < count; i += kLanes) store(Function(in[i]), out, i);
}

template <int Limbs>
HWY_INLINE Ball<Limbs> select(Mask mask, Ball<Limbs> a, Ball<Limbs> b) {
  return {select(mask, a.mid, b.mid), hn::IfThenElse(mask, a.radius, b.radius)};
}

template <int Limbs>
HWY_INLINE V reachOf(Ball<Limbs> x) {
  return hn::Abs(x.mid.high) + x.radius;
}
template <int Limbs>
HWY_INLINE Mask isBounded(Ball<Limbs> x) {
  return reachOf(x) < infinity();
}
template <int Limbs>
HWY_INLINE Mask isSpecial(Ball<Limbs> x) {
  return isZero(x.radius) & ~isFinite(x.mid.high);
}
template <int Limbs>
HWY_INLINE Mask isExactNan(Ball<Limbs> x) {
  return isZero(x.radius) & hn::IsNaN(x.mid.high);
}
template <int Limbs>
HWY_INLINE Mask avoidsZero(Ball<Limbs> x) {
  return hn::Abs(x.mid.high) > x.radius + x.radius;
}
template <int Limbs>
HWY_INLINE Mask hasKnownSign(Ball<Limbs> x) {
  return isZero(x.radius) | avoidsZero(x);
}

// Exactly `value` where that is known to be the result; elsewhere, a ball that says nothing.
template <int Limbs>
HWY_INLINE Ball<Limbs> exactOrUnknown(Mask known, V value) {
  return {{value}, hn::IfThenZeroElse(known, infinity())};
}

template <int Limbs>
HWY_INLINE Ball<Limbs> negate(Ball<Limbs> x) {
  return {-x.mid, x.radius};
}
template <int Limbs>
HWY_INLINE Ball<Limbs> absolute(Ball<Limbs> x) {
  return {magnitudeOf(x.mid), x.radius};
}

template <int Limbs>
HWY_INLINE Ball<Limbs> add(Ball<Limbs> a, Ball<Limbs> b) {
  Ball<Limbs> sum = roundedSum(a.mid, b.mid);
  sum.radius += a.radius + b.radius;
  const Mask regular = isBounded(sum);
  if (HWY_LIKELY(all(regular))) return sum;
  const Mask known = ((isSpecial(a) | isSpecial(b)) & isFinite(a.radius + b.radius)) | isExactNan(a) | isExactNan(b);
  return select(regular, sum, exactOrUnknown<Limbs>(known, a.mid.high + b.mid.high));
}

template <int Limbs>
HWY_INLINE Ball<Limbs> subtract(Ball<Limbs> a, Ball<Limbs> b) {
  return add(a, negate(b));
}

// Whether IEEE 754 gives a product or quotient, of which `special` says that it involves an infinity, a NaN or a
// division by zero.
template <int Limbs>
HWY_INLINE Mask followsIeee(Mask special, Ball<Limbs> a, Ball<Limbs> b) {
  return (special & hasKnownSign(a) & hasKnownSign(b)) | isExactNan(a) | isExactNan(b);
}

// |(a + d)(b + e) - ab| <= |a| |e| + |d| (|b| + |e|).
template <int Limbs>
HWY_INLINE Ball<Limbs> multiply(Ball<Limbs> a, Ball<Limbs> b) {
  Ball<Limbs> product = roundedProduct(a.mid, b.mid);
  product.radius = hn::MulAdd(hn::Abs(a.mid.high), b.radius, hn::MulAdd(a.radius, reachOf(b), product.radius));
  const Mask safe = isZero(a.radius + b.radius) & (hn::Abs(product.mid.high) > splat(kSmall));
  // A zero factor makes an exact zero only if the other's sign is certain, as it is from two radii on.
  const Mask isSignedZero =
      isZero(hn::Min(reachOf(a), reachOf(b))) & (reachOf(a) + reachOf(b) >= (a.radius + b.radius) * splat(3));
  product.radius += hn::IfThenZeroElse(safe | isSignedZero, splat(kUnderflow));
  const Mask regular = isBounded(product);
  if (HWY_LIKELY(all(regular))) return product;
  const Mask known = followsIeee(isSpecial(a) | isSpecial(b), a, b);
  return select(regular, product, exactOrUnknown<Limbs>(known, a.mid.high * b.mid.high));
}

// |(a + d)/(b + e) - a/b| <= (|d| + |a/b| |e|) / (|b| - |e|).
template <int Limbs>
HWY_INLINE Ball<Limbs> divide(Ball<Limbs> a, Ball<Limbs> b) {
  Ball<Limbs> quotient = roundedQuotient(a.mid, b.mid);
  const V size = hn::Abs(quotient.mid.high);
  const Mask safe = isZero(a.radius + b.radius) & (hn::Min(size, hn::Abs(a.mid.high)) > splat(kSmall));
  const V underflow = hn::IfThenZeroElse(safe | isZero(reachOf(a)), splat(kUnderflow));
  const V spread = hn::MulAdd(size + underflow, b.radius, a.radius + underflow);
  quotient.radius += hn::IfThenZeroElse(isZero(reachOf(a)), spread / (hn::Abs(b.mid.high) - b.radius)) + underflow;
  const Mask regular = isBounded(quotient) & avoidsZero(b) & isBounded(b);
  if (HWY_LIKELY(all(regular))) return quotient;
  const Mask known = followsIeee(isSpecial(a) | isSpecial(b) | isZero(reachOf(b)), a, b);
  return select(regular, quotient, exactOrUnknown<Limbs>(known, a.mid.high / b.mid.high));
}

// |sqrt(x + d) - sqrt(x)| = |d| / (sqrt(x + d) + sqrt(x)) <= |d| / sqrt(x).
template <int Limbs>
HWY_INLINE Ball<Limbs> squareRoot(Ball<Limbs> x) {
  Ball<Limbs> root = roundedRoot(x.mid);
  root.radius += x.radius / root.mid.high + hn::IfThenZeroElse(isZero(x.radius), splat(kUnderflow));
  const Mask regular = isBounded(root) & avoidsZero(x) & (x.mid.high > splat(kSmall));
  if (HWY_LIKELY(all(regular))) return root;
  const Mask known = isSpecial(x) | (hasKnownSign(x) & (x.mid.high <= zero()));
  return select(regular, root, exactOrUnknown<Limbs>(known, hn::Sqrt(x.mid.high)));
}

}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
