// The vocabulary of formulas. A formula is written once, for a type R that stands for a chunk of exact real numbers;
// rounding.h evaluates it with each tier's R. Besides the functions here, R has + - * /, R(constant), R::pi() and
// R::load(source, range). Infinities, NaN and the sign of zero behave as in IEEE 754.
#pragma once

#include <concepts>
#include <utility>

#include "numeric/balls.h"
#include "numeric/intervals.h"

namespace goldref {

template <class R>
concept Reals = std::same_as<R, Balls<1>> || std::same_as<R, Balls<2>> || std::same_as<R, Intervals>;

// clang-format off
template <Reals R> R abs(const R& x) { return x.abs(); }
template <Reals R> R sqrt(const R& x) { return x.sqrt(); }
template <Reals R> R exp(const R& x) { return x.exp(); }
template <Reals R> R expm1(const R& x) { return x.expm1(); }
template <Reals R> R log(const R& x) { return x.log(); }
template <Reals R> R log1p(const R& x) { return x.log1p(); }
template <Reals R> R erf(const R& x) { return x.erf(); }
template <Reals R> R erfc(const R& x) { return x.erfc(); }
template <Reals R> R atan(const R& x) { return x.atan(); }
template <Reals R> R square(const R& x) { return x * x; }

// The angle must be loaded or constant, not computed.
template <Reals R> R sin(const R& angle) { return angle.sin(); }
template <Reals R> R cos(const R& angle) { return angle.cos(); }
// clang-format on

// For low < high, either of which may be infinite. Keeps NaN. A zero that equals a bound takes its sign.
template <Reals R>
R clamp(const R& x, double low, double high) {
  return x.clamp(low, high);
}

// For x >= 0 and degree >= 1.
template <Reals R>
R nthRoot(const R& x, int degree) {
  return x.nthRoot(degree);
}

// The exponent must be loaded or constant, not computed.
template <Reals R>
R pow(const R& base, const R& exponent) {
  return base.pow(exponent);
}

// -0 counts as negative, and NaN does not.
template <Reals R>
R ifNegative(const R& test, const std::type_identity_t<R>& then, const std::type_identity_t<R>& otherwise) {
  return test.ifNegative(then, otherwise);
}

// One number.
template <Reals R>
R loadOne(const Source& source, Index i) {
  return R::load(source, {i, 1});
}

// The sum of `count` numbers, where terms(range) gives a chunk of them, each in a place of its own. The sum of none is
// +0.
template <Reals R, class Terms>
R sumAlong(Index count, const Terms& terms) {
  if (count <= kChunk) return count == 0 ? R(0) : terms(Range{0, count}).sum();
  R lanes = terms(Range{0, kChunk});
  Index done = kChunk;
  for (; done + kChunk <= count; done += kChunk) lanes = lanes + terms(Range{done, kChunk});
  return done == count ? lanes.sum() : lanes.sum() + terms(Range{done, count - done}).sum();
}

// The elementwise sum of the chunks term(0) to term(count - 1).
template <Reals R, class Term>
R sumAcross(Index count, const Term& term) {
  if (count == 0) return 0;
  R total = term(0);
  for (Index i = 1; i < count; ++i) total = total + term(i);
  return total;
}

// A quotient that many numbers are multiplied by. Balls divide once. Intervals divide last, so that a result that is
// exactly a tie or zero comes out as a point, even if the quotient alone is 1/3.
template <Reals R>
class Ratio {
 public:
  Ratio(const R& numerator, const R& denominator) : quotient_(numerator / denominator) {}
  friend R operator*(const R& x, const Ratio& ratio) { return x * ratio.quotient_; }

  // (x - centre) * ratio + offset.
  [[nodiscard]] R affine(const R& x, const R& centre, const R& offset) const {
    return x.affine(centre, quotient_, offset);
  }

 private:
  R quotient_;
};

template <>
class Ratio<Intervals> {
 public:
  Ratio(Intervals numerator, Intervals denominator)
      : numerator_(std::move(numerator)), denominator_(std::move(denominator)) {}
  friend Intervals operator*(const Intervals& x, const Ratio& ratio) {
    return x * ratio.numerator_ / ratio.denominator_;
  }

  [[nodiscard]] Intervals affine(const Intervals& x, const Intervals& centre, const Intervals& offset) const {
    return (x - centre) * *this + offset;
  }

 private:
  Intervals numerator_;
  Intervals denominator_;
};

}  // namespace goldref
