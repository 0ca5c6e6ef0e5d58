#include "numeric/balls.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "numeric/constants.h"
#include "numeric/convert.h"
#include "numeric/simd/kernels.h"

namespace goldref {
namespace {

using simd::ballKernels;
using simd::functionKernels;

// Kernels work on whole vectors, so a plane is defined up to here.
constexpr Index paddedCount(Index count) { return (count + kMaxLanes - 1) & -kMaxLanes; }

template <int Limbs>
Balls<Limbs> applied(void (*kernel)(const Balls<Limbs>&, Balls<Limbs>&), const Balls<Limbs>& x, Sign sign) {
  Balls<Limbs> result(x.count, sign);
  kernel(x, result);
  return result;
}

template <int Limbs>
Balls<Limbs> applied(typename simd::BallKernels<Limbs>::Binary kernel, const Balls<Limbs>& a, const Balls<Limbs>& b,
                     Sign sign) {
  Balls<Limbs> result(std::max(a.count, b.count), sign);
  kernel(a, b, result);
  return result;
}

Sign signOfSum(Sign a, Sign b) { return std::min(a, b) == Sign::NonNegative ? Sign::NonNegative : Sign::Unknown; }

template <int Limbs>
void setExactly(Balls<Limbs>& balls, Index i, double value) {
  for (auto& limb : balls.mid) limb[i] = 0;
  balls.mid[0][i] = value;
  balls.radius[i] = 0;
}

// By squaring, which keeps exact powers exact.
template <int Limbs>
Balls<Limbs> wholePower(const Balls<Limbs>& x, int exponent) {
  if (exponent < 0) return 1 / wholePower(x, -exponent);
  if (exponent == 1) return x;
  return exponent % 2 == 0 ? wholePower(x * x, exponent / 2) : x * wholePower(x, exponent - 1);
}

}  // namespace

template <int Limbs>
Balls<Limbs>::Balls(double exact) : Balls(1, std::signbit(exact) ? Sign::AsMid : Sign::NonNegative) {
  for (Index i = 0; i < kMaxLanes; ++i) setExactly(*this, i, exact);
}

template <int Limbs>
Balls<Limbs>& Balls<Limbs>::operator=(const Balls& other) {
  if (this == &other) return *this;
  count = other.count;
  sign = other.sign;
  isExact = other.isExact;
  for (int limb = 0; limb < Limbs; ++limb) std::copy_n(other.mid[limb].begin(), paddedCount(count), mid[limb].begin());
  std::copy_n(other.radius.begin(), isExact ? kMaxLanes : paddedCount(count), radius.begin());
  return *this;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::load(const Source& source, Range range) {
  Balls balls(source.isUniform() ? 1 : range.count, Sign::AsMid);
  const Index padded = paddedCount(balls.count);
  Plane& values = balls.mid[0];
  if (balls.count == 1) {
    std::fill_n(values.begin(), kMaxLanes, widened(source, range.begin));
  } else {
    std::fill_n(&values[padded - kMaxLanes], kMaxLanes, 1);
    widen(source.from(range.begin), balls.count, values.data());
  }
  if constexpr (Limbs == 2) std::fill_n(balls.mid[1].begin(), padded, 0);
  std::fill_n(balls.radius.begin(), kMaxLanes, 0);
  balls.isExact = source.dtype != DType::Int64 && source.dtype != DType::UInt64;
  for (Index i = 0; !balls.isExact && i < padded; ++i) balls.radius[i] = std::abs(values[i]) > 0x1p53 ? HUGE_VAL : 0;
  return balls;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::pi() {
  Balls pi(kPi.high);
  if constexpr (Limbs == 2) std::fill_n(pi.mid[1].begin(), kMaxLanes, kPi.low);
  std::fill_n(pi.radius.begin(), kMaxLanes, Limbs == 1 ? 0x1p-52 : 0x1p-105);
  return pi;
}

template <int Limbs>
Index Balls<Limbs>::roundInto(const Sink& out, Index* undecided) const {
  return ballKernels<Limbs>().round(*this, out, undecided);
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::operator-() const {
  return applied(ballKernels<Limbs>().negate, *this, std::min(sign, Sign::AsMid));
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::plus(const Balls& b) const {
  return applied(ballKernels<Limbs>().add, *this, b, signOfSum(sign, b.sign));
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::minus(const Balls& b) const {
  return applied(ballKernels<Limbs>().subtract, *this, b, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::times(const Balls& b) const {
  return applied(ballKernels<Limbs>().multiply, *this, b, std::min(sign, b.sign));
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::over(const Balls& b) const {
  return applied(ballKernels<Limbs>().divide, *this, b, std::min(sign, b.sign));
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::abs() const {
  return applied(ballKernels<Limbs>().abs, *this, Sign::NonNegative);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::sqrt() const {
  return applied(ballKernels<Limbs>().sqrt, *this, sign);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::exp() const {
  return applied(functionKernels<Limbs>().exp, *this, Sign::NonNegative);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::expm1() const {
  return applied(functionKernels<Limbs>().expm1, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::log() const {
  return applied(functionKernels<Limbs>().log, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::log1p() const {
  return applied(functionKernels<Limbs>().log1p, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::erf() const {
  return applied(functionKernels<Limbs>().erf, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::erfc() const {
  return applied(functionKernels<Limbs>().erfc, *this, Sign::NonNegative);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::sin() const {
  return applied(functionKernels<Limbs>().sin, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::cos() const {
  return applied(functionKernels<Limbs>().cos, *this, Sign::Unknown);
}
template <int Limbs>
Balls<Limbs> Balls<Limbs>::atan() const {
  return applied(functionKernels<Limbs>().atan, *this, Sign::Unknown);
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::clamp(double low, double high) const {
  Balls result(count, low < 0 && high > 0 ? sign : Sign::Unknown);
  ballKernels<Limbs>().clamp(*this, low, high, result);
  return result;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::nthRoot(int degree) const {
  if (degree <= 2) return degree == 1 ? *this : sqrt();
  return (log() / degree).exp();
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::pow(const Balls& exponent) const {
  const double first = exponent.mid[0][0];
  if (exponent.count == 1 && first != 0 && std::abs(first) <= 64 && first == std::trunc(first)) {
    return wholePower(*this, static_cast<int>(first));
  }
  Balls power = (exponent * abs().log()).exp();
  power.sign = Sign::AsMid;
  for (Index i = 0; i < paddedCount(power.count); ++i) {
    const Index own = count == 1 ? 0 : i;
    const Index other = exponent.count == 1 ? 0 : i;
    const double x = mid[0][own];
    const double y = exponent.mid[0][other];
    const double doubt = radius[isExact ? 0 : own] + (Limbs == 1 ? 0 : std::abs(mid.back()[own]));
    const bool isRegular = x > 2 * doubt && std::isfinite(x) && std::isfinite(y);
    if ((doubt != 0 && !isRegular) || exponent.radius[exponent.isExact ? 0 : other] != 0) {
      power.radius[i] = HUGE_VAL;
    } else if (x == 0 || y == 0 || !std::isfinite(x) || !std::isfinite(y) || (x < 0 && y != std::trunc(y))) {
      // IEEE 754 lists these results, so no libm has a choice.
      setExactly(power, i, x == 1 || y == 0 ? 1 : std::pow(x, y));
    } else if (x < 0 && std::fmod(y, 2) != 0) {
      for (Plane& limb : power.mid) limb[i] = -limb[i];
    }
  }
  return power;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::ifNegative(const Balls& then, const Balls& otherwise) const {
  Balls chosen(std::max({count, then.count, otherwise.count}), std::min(then.sign, otherwise.sign));
  ballKernels<Limbs>().ifNegative(*this, then, otherwise, chosen);
  return chosen;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::sum() const {
  Balls total(1, signOfSum(sign, sign));
  ballKernels<Limbs>().sum(*this, total);
  return total;
}

template <int Limbs>
Balls<Limbs> Balls<Limbs>::affine(const Balls& centre, const Balls& factor, const Balls& offset) const {
  Balls result(std::max({count, centre.count, factor.count, offset.count}), Sign::Unknown);
  if (!ballKernels<Limbs>().affine(*this, centre, factor, offset, result)) result = (*this - centre) * factor + offset;
  return result;
}

template struct Balls<1>;
template struct Balls<2>;

}  // namespace goldref
