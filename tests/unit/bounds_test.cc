// Comparing rounded results would hardly ever expose a radius that is too small, so these tests look at the radii.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "numeric/big_float.h"
#include "numeric/formula.h"
#include "numeric/simd/targets.h"

namespace goldref {
namespace {

constexpr mpfr_prec_t kBits = 400;
using Chunk = std::array<double, kChunk>;
using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

// Balls that are not exact, with the true values that they hold: quotients by 3.
template <int Limbs>
struct Sample {
  Sample(std::mt19937_64& random, double lowestExponent, double highestExponent, bool positive, double offset = 0) {
    std::uniform_real_distribution<double> exponent(lowestExponent, highestExponent);
    Chunk thrice{};
    for (double& x : thrice) {
      x = 3 * (offset + std::exp2(exponent(random)) * (positive || random() % 2 == 0 ? 1 : -1));
      mpfr_set_d(truths.emplace_back(kBits), x, MPFR_RNDN);
      mpfr_div_ui(truths.back(), truths.back(), 3, MPFR_RNDN);
    }
    balls = Balls<Limbs>::load({DType::Float64, thrice.data()}, {0, kChunk}) / 3;
  }

  Balls<Limbs> balls = 0;
  std::vector<BigFloat> truths;
};

// Each ball holds its true value, and most are tight enough to be of use.
template <int Limbs, class Truth>
void checkEncloses(const Balls<Limbs>& balls, const Truth& truthOf) {
  Index outside = 0;
  Index tight = 0;
  for (Index i = 0; i < kChunk; ++i) {
    BigFloat error(kBits);
    truthOf(error, i);
    for (const auto& limb : balls.mid) mpfr_sub_d(error, error, limb[i], MPFR_RNDN);
    outside += std::abs(mpfr_get_d(error, MPFR_RNDA)) > balls.radius[i] * (1 + 0x1p-10);
    tight += balls.radius[i] < std::abs(balls.mid[0][i]) * (Limbs == 1 ? 0x1p-36 : 0x1p-84);
  }
  CHECK(outside == 0);
  CHECK(tight > kChunk / 2);
}

template <int Limbs>
void checkEveryOperation(std::mt19937_64& random) {
  using B = Balls<Limbs>;
  const auto unary = [](const std::string& name, B (*function)(const B&), Unary exact, const Sample<Limbs>& x) {
    CAPTURE(name);
    checkEncloses(function(x.balls), [&](BigFloat& y, Index i) { exact(y, x.truths[i], MPFR_RNDN); });
  };
  unary("sqrt", sqrt<B>, mpfr_sqrt, {random, -1000, 1000, true});
  unary("log", log<B>, mpfr_log, {random, -1000, 1000, true});
  unary("log near 1", log<B>, mpfr_log, {random, -9, -0.5, false, 1});
  unary("log1p", log1p<B>, mpfr_log1p, {random, -60, -0.01, false});
  unary("log1p of more", log1p<B>, mpfr_log1p, {random, -3, 60, true});
  for (const double lowest : {-3.0, -80.0}) {
    unary("exp", exp<B>, mpfr_exp, {random, lowest, 9.6, false});
    unary("expm1", expm1<B>, mpfr_expm1, {random, lowest, 9.6, false});
    unary("erf", erf<B>, mpfr_erf, {random, lowest - 5, 4, false});
    unary("erfc", erfc<B>, mpfr_erfc, {random, lowest, 3.6, false});
  }
  for (const double highest : {2.0, 14.0}) {
    unary("sin", sin<B>, mpfr_sin, {random, -20, highest, false});
    unary("cos", cos<B>, mpfr_cos, {random, -20, highest, false});
  }
  for (const double spread : {2.0, 600.0}) unary("atan", atan<B>, mpfr_atan, {random, -spread, spread, false});
  unary("erfc of its largest", erfc<B>, mpfr_erfc, {random, 3, 3.47, true});

  const Sample<Limbs> nearBound(random, -120, -1, false, 1);
  checkEncloses(clamp(nearBound.balls, 1, 1.01), [&](BigFloat& y, Index i) {
    y = nearBound.truths[i];
    if (mpfr_cmp_d(y, 1) < 0) mpfr_set_d(y, 1, MPFR_RNDN);
    if (mpfr_cmp_d(y, 1.01) > 0) mpfr_set_d(y, 1.01, MPFR_RNDN);
  });

  // Exact angles next to multiples of pi / 2, where only the reduction's own error is left.
  Chunk angles{};
  for (double& x : angles) x = std::floor(std::exp2(static_cast<double>(random() % 2900) / 100)) * std::numbers::pi / 2;
  // Large ones of every exponent, and the double that comes nearest to a multiple.
  for (Index i = 0; i < kChunk; i += 2) {
    const double significand = static_cast<double>(random() >> 11U) * (random() % 2 == 0 ? 1 : -1);
    angles[i] = std::ldexp(significand, static_cast<int>(random() % 996) - 24);
  }
  angles[0] = std::ldexp(6381956970095103, 797);
  angles[2] = std::numeric_limits<double>::max();
  const B loaded = B::load({DType::Float64, angles.data()}, {0, kChunk});
  for (const auto& [balls, exact] : {std::pair<B, Unary>{sin(loaded), mpfr_sin}, {cos(loaded), mpfr_cos}}) {
    checkEncloses(balls, [&, function = exact](BigFloat& y, Index i) {
      mpfr_set_d(y, angles[i], MPFR_RNDN);
      function(y, y, MPFR_RNDN);
    });
  }

  for (const double spread : {1.0, 60.0, 560.0}) {
    const Sample<Limbs> a(random, -spread, spread, false);
    const Sample<Limbs> b(random, -spread, spread, false);
    const auto binary = [&](const B& result, Binary exact) {
      checkEncloses(result, [&](BigFloat& y, Index i) {
        BigFloat wide(4 * kBits);
        exact(wide, a.truths[i], b.truths[i], MPFR_RNDN);
        y = wide;
      });
    };
    binary(a.balls + b.balls, mpfr_add);
    binary(a.balls - b.balls, mpfr_sub);
    binary(a.balls * b.balls, mpfr_mul);
    binary(a.balls / b.balls, mpfr_div);
  }
}

TEST_CASE("balls hold the true value on every SIMD target") {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const std::string& target : simd::availableTargets()) {
    CAPTURE(target);
    simd::useTarget(target);
    for (int round = 0; round < 3; ++round) {
      checkEveryOperation<1>(random);
      checkEveryOperation<2>(random);
    }
  }
  simd::useTarget(simd::availableTargets().front());
}

}  // namespace
}  // namespace goldref
