// Elementary functions of balls. No libm is involved, so every bound is ours to prove.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/functions.cc"
#include <hwy/foreach_target.h>

#include <numbers>
#include <utility>

#include "numeric/constants.h"
#include "numeric/simd/balls-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

// Call the relative error of one operation on Numbers e: 2^-53 with one limb, and at most 2^-100 with two. Each
// function below argues that it stays within 64e, truncation included.
template <int Limbs>
constexpr double kFunctionError = Limbs == 1 ? 0x1p-47 : 0x1p-94;

template <int Limbs>
HWY_INLINE Number<Limbs> numberOf(double value) {
  return {splat(value)};
}
template <int Limbs>
HWY_INLINE Number<Limbs> numberOf(DoubleDouble value) {
  return {splat(value.high), Limbs == 1 ? zero() : splat(value.low)};
}

// The sum of coefficients[Step n] x^n for n < Terms. Where each term is under a fifth of the one before, the errors of
// Horner's rule shrink geometrically and total less than 4e.
template <int Terms, int Step = 1, int Limbs>
HWY_INLINE Number<Limbs> polynomial(const DoubleDouble* coefficients, Number<Limbs> x) {
  Number<Limbs> sum = numberOf<Limbs>(coefficients[Step * (Terms - 1)]);
  for (int n = Terms - 2; n >= 0; --n) sum = multiplyAdd(sum, x, numberOf<Limbs>(coefficients[Step * n]));
  return sum;
}

HWY_INLINE V nearestInteger(V x) { return (x + splat(0x1.8p52)) - splat(0x1.8p52); }
HWY_INLINE V powerOfTwo(V integer) { return fromBits(hn::ShiftLeft<52>(bitsOf(integer + splat(0x1p52 + 1023)))); }
HWY_INLINE V exponentOf(V positive) {
  return fromBits(hn::ShiftRight<52>(bitsOf(positive)) | bitsOf(splat(0x1p52))) - splat(0x1p52 + 1023);
}

HWY_INLINE V gather(const double* column, V index) {
  const Bits rows = bitsOf(index + splat(0x1p52)) - bitsOf(splat(0x1p52));
  return hn::GatherIndex(D(), column, hn::BitCast(hn::RebindToSigned<D>(), rows));
}

// The ball around a function's computed `value`, given how far the argument's radius can move it.
template <int Limbs>
HWY_INLINE Ball<Limbs> enclosing(Number<Limbs> value, V spread, Mask exact) {
  const V radius = hn::MulAdd(hn::Abs(value.high), splat(kFunctionError<Limbs>), spread + splat(kUnderflow));
  return {value, hn::IfThenZeroElse(exact, radius)};
}

// e^x = 2^k (1 + p), where p = e^r - 1 and r = x - k ln 2 is at most 0.35. The first subtraction is exact, so r is
// right to 2e. Thirteen terms leave 2^-56 of p, and 22 leave 2^-108, so p is right to 9e. Subtracting 1 when k is not 0
// magnifies that by less than 4. A radius d <= 1 moves the result by at most e^x (d + d^2).
template <int Limbs, bool MinusOne>
HWY_INLINE Ball<Limbs> exponential(Ball<Limbs> x) {
  using N = Number<Limbs>;
  const Mask regular = (x.mid.high > splat(-600)) & (x.mid.high < splat(700)) & (x.radius < splat(1));
  const N argument = select(regular, x.mid, numberOf<Limbs>(0));
  const V k = nearestInteger(argument.high * splat(std::numbers::log2e));
  const N r = (argument - N{k * splat(kLn2Head)}) - N{k} * numberOf<Limbs>(kLn2Tail);
  const N p = r * polynomial<Limbs == 1 ? 13 : 22>(&kInverseFactorials[1], r);
  const N power = scaled(p + numberOf<Limbs>(1), powerOfTwo(k));
  const N small = select(isZero(argument.high), argument, p);
  const N value = MinusOne ? select(isZero(k), small, power - numberOf<Limbs>(1)) : power;
  const Ball<Limbs> result =
      enclosing(value, power.high * hn::MulAdd(x.radius, x.radius, x.radius), isZero(reachOf(x)));
  if (HWY_LIKELY(all(regular))) return result;

  // e^-590 < 2^-850.
  const Mask vanishes = x.mid.high + (x.radius + x.radius) < splat(-590);
  const Ball<Limbs> limit{numberOf<Limbs>(MinusOne ? -1 : 0), hn::IfThenZeroElse(isSpecial(x), splat(0x1p-850))};
  return select(regular, result, select(vanishes, limit, exactOrUnknown<Limbs>(isSpecial(x), x.mid.high)));
}

// With y = 2^k m and m within a factor sqrt 2 of 1, ln y = k ln 2 + 2 atanh s, where s = (m - 1) / (m + 1) is right to
// 3e and s^2 < 0.03. Ten terms leave 2^-55, and 20 leave 2^-106, so 2 atanh s is right to 9e. Adding k ln 2 magnifies
// errors by at most 3. A radius d < y / 2 moves the result by at most 2d / y.
template <int Limbs, bool PlusOne>
HWY_INLINE Ball<Limbs> logarithm(Ball<Limbs> x) {
  using N = Number<Limbs>;
  const N one = numberOf<Limbs>(1);
  const Ball<Limbs> y = PlusOne ? add(x, {one}) : x;
  const Mask regular = avoidsZero(y) & (y.mid.high > splat(kSmall)) & (y.mid.high < splat(1 / kSmall));
  const N argument = select(regular, y.mid, one);
  const V k = exponentOf(argument.high * splat(std::numbers::sqrt2));
  N excess = scaled(argument, powerOfTwo(hn::Neg(k))) - one;
  V radius = y.radius;
  if constexpr (PlusOne) {  // near 1, x itself is m - 1, without the rounding of y
    excess = select(isZero(k), x.mid, excess);
    radius = hn::IfThenElse(isZero(k), x.radius, radius);
  }
  const N s = excess / (excess + numberOf<Limbs>(2));
  const N series = scaled(s, splat(2)) * polynomial<Limbs == 1 ? 10 : 20>(kInverseOdds.data(), s * s);
  const N whole = N{k * splat(kLn2Head)} + multiplyAdd(N{k}, numberOf<Limbs>(kLn2Tail), series);
  const N value = select(isZero(k), series, whole);
  const Ball<Limbs> result =
      enclosing(value, (radius + radius) / argument.high, isZero(k) & isZero(excess.high) & isZero(radius));
  if (HWY_LIKELY(all(regular))) return result;

  const Mask known = isSpecial(y) | (hasKnownSign(y) & (y.mid.high <= zero()));
  const V special = hn::IfThenElse(isZero(y.mid.high), hn::Neg(infinity()), hn::Sqrt(y.mid.high));
  return select(regular, result, exactOrUnknown<Limbs>(known, special));
}

HWY_INLINE Mask hasBit(V integer, std::uint64_t bit) {
  return hn::RebindMask(D(), hn::TestBit(bitsOf(integer + splat(0x1.8p52)), splatBits(bit)));
}

// An angle as k pi/2 + r, give or take whole turns, where |r| < 0.786. Balls carry the errors of the reduction.
template <int Limbs>
struct Reduced {
  V k;
  Ball<Limbs> r;
};

constexpr double kLargeAngle = 1U << TurnTable::kFirstExponent;

// Cody and Waite's method. The last product is under 2^-68 |k| and right to 2e.
template <int Limbs>
HWY_INLINE Reduced<Limbs> reducedSmall(Ball<Limbs> r) {
  using N = Number<Limbs>;
  const V k = nearestInteger(r.mid.high * splat(2 * std::numbers::inv_pi));
  for (const double head : kHalfPiHeads) r = subtract(r, {N{k * splat(head)}});
  return {k, subtract(r, {N{k} * numberOf<Limbs>(kHalfPiTail), hn::Abs(k) * splat(0x1p-68 * kFunctionError<Limbs>)})};
}

// Payne and Hanek's method. The angle is a whole number m of its last places, with |m| < 2^53, so modulo 4 it has m
// times the table's quarter turns. The first product is below 2^55, and sheds a multiple of 16 exactly. The third is
// below 2^-53, so its rounding and the table's error total less than 2^-105. Half of kPi is right to 2^-105 too.
template <int Limbs>
HWY_INLINE Reduced<Limbs> reducedLarge(V angle) {
  const auto& parts = turnTable().parts;
  const V exponent = exponentOf(hn::Abs(angle));
  const V row = exponent - splat(TurnTable::kFirstExponent);
  const V m = angle * powerOfTwo(splat(52) - exponent);
  const Number<2> first = exactProduct(m, gather(parts[0].data(), row));
  const V remainder = first.high - nearestInteger(first.high * splat(0x1p-4)) * splat(16);
  const Ball<2> head = add<2>({exactSum(remainder, first.low)}, {exactProduct(m, gather(parts[1].data(), row))});
  const V k = nearestInteger(head.mid.high);
  const Ball<2> fraction = add<2>(subtract<2>(head, {{k}}), {{m * gather(parts[2].data(), row)}, splat(0x1p-105)});
  const Ball<2> r = multiply<2>(fraction, {scaled(numberOf<2>(kPi), splat(0.5)), splat(0x1p-105)});
  if constexpr (Limbs == 1) {
    return {k, {{r.mid.high}, r.radius + hn::Abs(r.mid.low)}};
  } else {
    return {k, r};
  }
}

// No slope is above 1. In either series, nine terms leave 2^-58 and 14 leave 2^-107; those with short coefficients are
// below 2^-80. Each term is under a third of the one before and the sum is above 0.7, so Horner's rule, the square and
// the last product cost less than 16e.
template <int Limbs, bool Cosine>
HWY_INLINE Ball<Limbs> sinusoid(Ball<Limbs> x) {
  using N = Number<Limbs>;
  constexpr int kTerms = Limbs == 1 ? 9 : 14;
  Mask regular = reachOf(x) < splat(kLargeAngle);
  auto [k, r] = reducedSmall(select(regular, x, {numberOf<Limbs>(0)}));
  if (HWY_UNLIKELY(!all(regular))) {
    const Mask large = ~regular & isFinite(x.mid.high) & isZero(x.mid.low) & isZero(x.radius);
    const Reduced<Limbs> reduced = reducedLarge<Limbs>(hn::IfThenElse(large, x.mid.high, splat(kLargeAngle)));
    k = hn::IfThenElse(large, reduced.k, k);
    r = select(large, reduced.r, r);
    regular = regular | large;
  }

  const N z = -(r.mid * r.mid);
  const V quarterTurns = Cosine ? k + splat(1) : k;
  const N size = select(hasBit(quarterTurns, 1), polynomial<kTerms, 2>(kInverseFactorials.data(), z),
                        r.mid * polynomial<kTerms, 2>(&kInverseFactorials[1], z));
  const Ball<Limbs> result = enclosing(select(hasBit(quarterTurns, 2), -size, size), r.radius, isZero(reachOf(x)));
  if (HWY_LIKELY(all(regular))) return result;
  return select(regular, result, exactOrUnknown<Limbs>(isSpecial(x), x.mid.high * zero()));
}

// For a = |x|, atan a = j pi/4 + atan t, where t is a, (a - 1) / (a + 1) or -1/a for j = 0, 1 or 2. So t is right to
// 3e, and t^2 < 0.172. Twenty terms leave 2^-56, and 38 leave 2^-102, so atan t is right to 10e. It is no larger than
// the result, and j pi/4 at most twice that, which adds 3e. Past 2^500 the function moves by less than 2^-500. Within
// a radius d of a, the slope is at most 1 / (1 + m^2), where m = max(a/2 - d, 0).
template <int Limbs>
HWY_INLINE Ball<Limbs> arcTangent(Ball<Limbs> x) {
  using N = Number<Limbs>;
  const N one = numberOf<Limbs>(1);
  const N a = select(hn::Abs(x.mid.high) < splat(0x1p500), magnitudeOf(x.mid), numberOf<Limbs>(0x1p500));
  const Mask low = a.high < splat(std::numbers::sqrt2 - 1);
  const Mask high = a.high > splat(std::numbers::sqrt2 + 1);
  const N t = select(low, a, select(high, -one, a - one) / select(high, a, a + one));
  const N series = t * polynomial<Limbs == 1 ? 20 : 38>(kInverseOdds.data(), -(t * t));
  const N offset = scaled(numberOf<Limbs>(kPi), hn::IfThenElse(high, splat(0.5), splat(0.25)));
  const N size = select(low, series, offset + series);
  const V m = hn::Max(a.high * splat(0.5) - x.radius, zero());
  const Ball<Limbs> result =
      enclosing(select(hasSignBit(x.mid.high), -size, size), x.radius / hn::MulAdd(m, m, splat(1)), isZero(reachOf(x)));
  const Mask regular = isFinite(x.radius) & ~hn::IsNaN(x.mid.high);
  if (HWY_LIKELY(all(regular))) return result;
  return select(regular, result, exactOrUnknown<Limbs>(isExactNan(x), x.mid.high));
}

template <int Limbs>
HWY_INLINE Number<Limbs> lookUp(const ErfTable::Column& column, V index) {
  return {gather(column.high.data(), index), Limbs == 1 ? zero() : gather(column.low.data(), index)};
}

// From the nearest grid point g, erf(g + h) = erf(g) + erf'(g) h (U0/1! + U1/2! + ...), where U0 = 1, U1 = p and
// U(n+1) = p Un + n q U(n-1), with p = -2gh and q = -2h^2. Here |p| < 0.172 and |q| <= 2^-13, so by induction
// |Un| < 0.186^n for n <= 20: ten terms leave 2^-49 (16e), and 18 leave 2^-100. The additions and products cost 24e at
// most. The step is no larger than the result, and the table's value at most twice it, which adds 3e. Within 2^-10 of
// g + h the slope stays under 2 erf'(g).
template <int Limbs, bool Complement>
HWY_INLINE Ball<Limbs> errorFunction(Ball<Limbs> x, const ErfTable& table) {
  using N = Number<Limbs>;
  const N magnitude = magnitudeOf(x.mid);
  const Mask regular = (magnitude.high <= splat(ErfTable::kEnd)) & (x.radius < splat(0x1p-10));
  const N argument = select(regular, magnitude, numberOf<Limbs>(0));
  const V index = nearestInteger(argument.high * splat(ErfTable::kPointsPerUnit));
  const V grid = index * splat(1.0 / ErfTable::kPointsPerUnit);
  const N h = argument - N{grid};
  const N p = h * N{grid * splat(-2)};
  const N q = scaled(h * h, splat(-2));
  N previous = numberOf<Limbs>(1);
  N current = p;
  N series = multiplyAdd(p, numberOf<Limbs>(0.5), previous);
  for (int n = 1; n < (Limbs == 1 ? 9 : 17); ++n) {
    previous = std::exchange(current, multiplyAdd(p, current, numberOf<Limbs>(n) * q * previous));
    series = multiplyAdd(current, numberOf<Limbs>(kInverseFactorials[n + 2]), series);
  }
  const N slope = lookUp<Limbs>(table.slope, index);
  const N step = slope * h * series;
  const N near = Complement ? lookUp<Limbs>(table.erfc, index) - step : lookUp<Limbs>(table.erf, index) + step;

  const N positive = select(regular, near, numberOf<Limbs>(Complement ? 0 : 1));
  const N value = select(hasSignBit(x.mid.high), Complement ? numberOf<Limbs>(2) - positive : -positive, positive);
  const Ball<Limbs> result = enclosing(value, slope.high * (x.radius + x.radius), isZero(reachOf(x)));
  if (HWY_LIKELY(all(regular))) return result;

  // erfc(10.99) < 2^-177.
  const Mask saturates = magnitude.high - (x.radius + x.radius) > splat(ErfTable::kEnd - 0.01);
  const Ball<Limbs> limit{value, hn::IfThenZeroElse(isSpecial(x), splat(0x1p-177))};
  return select(regular, result, select(saturates, limit, exactOrUnknown<Limbs>(isExactNan(x), x.mid.high)));
}

template <int Limbs, bool Complement>
void mapErrorFunction(const Balls<Limbs>& x, Balls<Limbs>& out) {
  const ErfTable& table = erfTable();
  const BallReader in(x);
  for (Index i = 0, count = out.count; i < count; i += kLanes) {
    store(errorFunction<Limbs, Complement>(in[i], table), out, i);
  }
}

template <int L>
constexpr FunctionKernels<L> kTable{.exp = mapUnary<L, exponential<L, false>>,
                                    .expm1 = mapUnary<L, exponential<L, true>>,
                                    .log = mapUnary<L, logarithm<L, false>>,
                                    .log1p = mapUnary<L, logarithm<L, true>>,
                                    .erf = mapErrorFunction<L, false>,
                                    .erfc = mapErrorFunction<L, true>,
                                    .sin = mapUnary<L, sinusoid<L, false>>,
                                    .cos = mapUnary<L, sinusoid<L, true>>,
                                    .atan = mapUnary<L, arcTangent<L>>};

const FunctionKernels<1>* singleFunctionTable() { return &kTable<1>; }
const FunctionKernels<2>* doubleFunctionTable() { return &kTable<2>; }

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(singleFunctionTable);
HWY_EXPORT(doubleFunctionTable);

template <>
const FunctionKernels<1>& functionKernels() {
  return *HWY_DYNAMIC_DISPATCH(singleFunctionTable)();
}
template <>
const FunctionKernels<2>& functionKernels() {
  return *HWY_DYNAMIC_DISPATCH(doubleFunctionTable)();
}

}  // namespace goldref::simd
#endif
