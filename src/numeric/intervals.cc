#include "numeric/intervals.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "numeric/big_float.h"
#include "numeric/convert.h"

namespace goldref {
namespace {

thread_local long precision = 0;

}  // namespace

// A point has equal ends, and may be an infinity or NaN. An open interval holds a finite number, though an end may
// have overflowed. An unknown one may hold anything.
struct Intervals::Interval {
  enum class Kind : std::uint8_t { Point, Open, Unknown };

  [[nodiscard]] bool isPoint() const { return kind == Kind::Point; }
  [[nodiscard]] bool isUnknown() const { return kind == Kind::Unknown; }
  [[nodiscard]] bool isNan() const { return isPoint() && mpfr_nan_p(low) != 0; }
  [[nodiscard]] bool isInfinite() const { return isPoint() && mpfr_inf_p(low) != 0; }
  [[nodiscard]] bool isZero() const { return isPoint() && mpfr_zero_p(low) != 0; }
  [[nodiscard]] bool isNegative() const { return isPoint() ? !isNan() && mpfr_signbit(low) != 0 : mpfr_sgn(high) <= 0; }
  [[nodiscard]] bool hasKnownSign() const { return isPoint() || (!isUnknown() && mpfr_sgn(low) * mpfr_sgn(high) >= 0); }

  Kind kind = Kind::Unknown;
  BigFloat low{precision};
  BigFloat high{precision};
};

namespace {

using Interval = Intervals::Interval;
using Kind = Interval::Kind;
using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

// The point that compute(result, rounding) gives if that is exact, else the gap that holds it.
template <class Compute>
Interval enclose(const Compute& compute) {
  Interval result;
  const int excess = compute(result.low, MPFR_RNDN);
  mpfr_set(result.high, result.low, MPFR_RNDN);
  if (excess > 0) mpfr_nextbelow(result.low);
  if (excess < 0) mpfr_nextabove(result.high);
  result.kind = excess == 0 ? Kind::Point : Kind::Open;
  return result;
}

Interval point(double value) {
  return enclose([&](mpfr_ptr result, mpfr_rnd_t rounding) { return mpfr_set_d(result, value, rounding); });
}

Interval ofPoints(Binary operation, const Interval& a, const Interval& b) {
  return enclose([&](mpfr_ptr result, mpfr_rnd_t rounding) { return operation(result, a.low, b.low, rounding); });
}

Interval opened(Interval x) {
  x.kind = mpfr_less_p(x.low, x.high) != 0 ? Kind::Open : Kind::Unknown;
  return x;
}

// For a strictly monotonic function.
template <class Function>
Interval applied(const Function& function, const Interval& x, bool increasing = true) {
  if (x.isUnknown()) return x;
  if (x.isPoint())
    return enclose([&](mpfr_ptr result, mpfr_rnd_t rounding) { return function(result, x.low, rounding); });
  Interval result;
  function(result.low, increasing ? x.low : x.high, MPFR_RNDD);
  function(result.high, increasing ? x.high : x.low, MPFR_RNDU);
  return opened(std::move(result));
}

// For a function whose domain is the non-negative numbers.
Interval appliedIfPositive(Unary function, const Interval& x) {
  if (x.kind == Kind::Open && x.isNegative()) return point(std::numeric_limits<double>::quiet_NaN());
  return applied(function, x);
}

Interval add(const Interval& a, const Interval& b) {
  if (a.isNan() || b.isNan()) return a.isNan() ? a : b;
  if (a.isUnknown() || b.isUnknown()) return {};
  if (a.isPoint() && b.isPoint()) return ofPoints(mpfr_add, a, b);
  if (a.isInfinite() || b.isInfinite()) return a.isInfinite() ? a : b;
  Interval sum;
  mpfr_add(sum.low, a.low, b.low, MPFR_RNDD);
  mpfr_add(sum.high, a.high, b.high, MPFR_RNDU);
  return opened(std::move(sum));
}

// A product or a quotient takes its extremes at the corners.
Interval scale(Binary operation, const Interval& a, const Interval& b) {
  if (a.isNan() || b.isNan()) return a.isNan() ? a : b;
  if (a.isUnknown() || b.isUnknown()) return {};
  if (a.isPoint() && b.isPoint()) return ofPoints(operation, a, b);
  if (a.isZero() || a.isInfinite() || b.isZero() || b.isInfinite()) {
    if (!a.hasKnownSign() || !b.hasKnownSign()) return {};
    const auto standIn = [](const Interval& x) { return x.isPoint() ? x : point(x.isNegative() ? -1 : 1); };
    return ofPoints(operation, standIn(a), standIn(b));
  }
  Interval result;
  BigFloat corner(precision);
  for (const BigFloat* x : {&a.low, &a.high}) {
    for (const BigFloat* y : {&b.low, &b.high}) {
      operation(corner, *x, *y, MPFR_RNDD);
      if (mpfr_nan_p(corner) != 0) return {};
      mpfr_min(result.low, result.low, corner, MPFR_RNDD);
      operation(corner, *x, *y, MPFR_RNDU);
      mpfr_max(result.high, result.high, corner, MPFR_RNDU);
    }
  }
  return opened(std::move(result));
}

Interval divide(const Interval& a, const Interval& b) {
  const bool nearZero = b.kind == Kind::Open && mpfr_sgn(b.low) * mpfr_sgn(b.high) <= 0;
  return nearZero && !a.isNan() ? Interval{} : scale(mpfr_div, a, b);
}

// On either side of zero, a power is constant or strictly monotonic in its base.
Interval power(const Interval& x, const Interval& y) {
  if (x.isUnknown() || !y.isPoint()) return {};
  if (x.isPoint()) return ofPoints(mpfr_pow, x, y);
  if (mpfr_sgn(x.low) * mpfr_sgn(x.high) <= 0) return {};
  const auto powerOf = [&](const BigFloat& end) {
    return enclose([&](mpfr_ptr result, mpfr_rnd_t rounding) { return mpfr_pow(result, end, y.low, rounding); });
  };
  Interval a = powerOf(x.low);
  const Interval b = powerOf(x.high);
  if ((a.isNan() && b.isNan()) || (a.isPoint() && b.isPoint() && mpfr_equal_p(a.low, b.low) != 0)) return a;
  if (a.isNan() || b.isNan() || y.isInfinite()) return {};
  mpfr_min(a.low, a.low, b.low, MPFR_RNDD);
  mpfr_max(a.high, a.high, b.high, MPFR_RNDU);
  return opened(std::move(a));
}

// Writes what the numbers just above or just below `end` round to. With two more bits, the neighbour of an end is
// neither a midpoint nor a whole number.
void roundEnd(const BigFloat& end, void (*nudge)(mpfr_ptr), const Sink& out) {
  BigFloat x(precision + 2);
  mpfr_set(x, end, MPFR_RNDN);
  if (nudge != nullptr) nudge(x);
  if (kIntegerTypes.contains(out.dtype)) {
    std::ignore = x.truncateInto(out);
  } else {
    const double value = out.dtype == DType::Float64 ? mpfr_get_d(x, MPFR_RNDN) : x.roundedToOdd();
    narrow(&value, out);
  }
}

bool roundOne(const Interval& x, const Sink& out) {
  if (x.isUnknown()) return false;
  roundEnd(x.low, x.isPoint() ? nullptr : mpfr_nextabove, out);
  if (x.isPoint()) return true;
  std::array<std::uint64_t, 1> upper{};
  roundEnd(x.high, mpfr_nextbelow, {out.dtype, upper.data(), 1});
  return std::memcmp(out.data, upper.data(), elementSize(out.dtype)) == 0;
}

}  // namespace

Intervals::Precision::Precision(long bits) : outer_(std::exchange(precision, bits)) {}

Intervals::Precision::~Precision() {
  precision = outer_;
  mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);  // or it would outlive this thread
}

template <class Make>
Intervals Intervals::generate(Index count, const Make& make) {
  auto items = std::make_shared<std::vector<Interval>>();
  items->reserve(count);
  for (Index i = 0; i < count; ++i) items->push_back(make(i));
  Intervals result;
  result.items_ = std::move(items);
  return result;
}

template <class Function>
Intervals Intervals::map(const Function& function) const {
  return generate(size(), [&](Index i) { return function((*this)[i]); });
}

template <class Function>
Intervals Intervals::zip(const Intervals& other, const Function& function) const {
  return generate(std::max(size(), other.size()), [&](Index i) { return function((*this)[i], other[i]); });
}

Index Intervals::size() const { return std::ssize(*items_); }
const Interval& Intervals::operator[](Index i) const { return (*items_)[size() == 1 ? 0 : i]; }

Intervals::Intervals(double exact) : Intervals(generate(1, [&](Index) { return point(exact); })) {}

Intervals Intervals::load(const Source& numbers, Range range) {
  const Source source = numbers.from(range.begin);
  return generate(source.isUniform() ? 1 : range.count, [&](Index i) {
    return enclose([&](mpfr_ptr result, mpfr_rnd_t rounding) {
      if (source.dtype == DType::Int64) return mpfr_set_si(result, source.at<std::int64_t>(i), rounding);
      if (source.dtype == DType::UInt64) return mpfr_set_ui(result, source.at<std::uint64_t>(i), rounding);
      return mpfr_set_d(result, widened(source, i), rounding);
    });
  });
}

Intervals Intervals::pi() {
  return generate(1, [](Index) { return enclose(mpfr_const_pi); });
}

Index Intervals::roundInto(const Sink& out, Index* undecided) const {
  Index found = 0;
  for (Index i = 0; i < out.count; ++i) {
    if (!roundOne((*this)[i], out.part({i, 1}))) undecided[found++] = i;
  }
  return found;
}

Intervals Intervals::operator-() const {
  return map([](const Interval& x) { return applied(mpfr_neg, x, false); });
}
Intervals Intervals::plus(const Intervals& b) const { return zip(b, add); }
Intervals Intervals::times(const Intervals& b) const {
  return zip(b, [](const Interval& x, const Interval& y) { return scale(mpfr_mul, x, y); });
}
Intervals Intervals::over(const Intervals& b) const { return zip(b, divide); }
Intervals Intervals::abs() const { return ifNegative(-*this, *this); }
Intervals Intervals::sqrt() const {
  return map([](const Interval& x) { return appliedIfPositive(mpfr_sqrt, x); });
}
Intervals Intervals::exp() const {
  return map([](const Interval& x) { return applied(mpfr_exp, x); });
}
Intervals Intervals::expm1() const {
  return map([](const Interval& x) { return applied(mpfr_expm1, x); });
}
Intervals Intervals::log() const {
  return map([](const Interval& x) { return appliedIfPositive(mpfr_log, x); });
}
Intervals Intervals::log1p() const {
  return map([](const Interval& x) { return applied(mpfr_log1p, x); });
}
Intervals Intervals::erf() const {
  return map([](const Interval& x) { return applied(mpfr_erf, x); });
}
Intervals Intervals::erfc() const {
  return map([](const Interval& x) { return applied(mpfr_erfc, x, false); });
}
Intervals Intervals::sin() const {
  return map([](const Interval& x) { return x.isPoint() ? applied(mpfr_sin, x) : Interval{}; });
}
Intervals Intervals::cos() const {
  return map([](const Interval& x) { return x.isPoint() ? applied(mpfr_cos, x) : Interval{}; });
}
Intervals Intervals::atan() const {
  return map([](const Interval& x) { return applied(mpfr_atan, x); });
}

Intervals Intervals::clamp(double low, double high) const {
  return map([&](const Interval& x) {
    if (x.isUnknown() || x.isNan()) return x;
    if (mpfr_cmp_d(x.high, low) <= 0) return point(low);
    if (mpfr_cmp_d(x.low, high) >= 0) return point(high);
    return mpfr_cmp_d(x.low, low) >= 0 && mpfr_cmp_d(x.high, high) <= 0 ? x : Interval{};
  });
}

Intervals Intervals::nthRoot(int degree) const {
  const auto root = [degree](mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    return mpfr_rootn_ui(result, x, degree, rounding);
  };
  return map([&](const Interval& x) { return applied(root, x); });
}

Intervals Intervals::pow(const Intervals& exponent) const { return zip(exponent, power); }

Intervals Intervals::ifNegative(const Intervals& then, const Intervals& otherwise) const {
  return generate(std::max({size(), then.size(), otherwise.size()}), [&](Index i) {
    if (!(*this)[i].hasKnownSign()) return Interval{};
    return (*this)[i].isNegative() ? then[i] : otherwise[i];
  });
}

Intervals Intervals::sum() const {
  return generate(1, [&](Index) {
    Interval total = point(-0.0);
    for (const Interval& term : *items_) total = add(total, term);
    return total;
  });
}

}  // namespace goldref
