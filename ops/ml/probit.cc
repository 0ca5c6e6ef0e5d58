// The magnitude t of probit(p) is where the normal distribution's upper tail falls to q = min(p, 1 - p). It rounds to
// the first float whose midpoint with the next one has a tail below q, and a search finds that float. Each comparison
// ends, because the tail at a positive rational is irrational (as for Erf, that is believed, not proved).
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/ml/scores.h"

namespace goldref::ml {
namespace {

// No q that is a positive float64 has a larger t.
constexpr double kLargestMagnitude = 40;

// The encodings of non-negative floats count them in order.
Index encodingOf(DType dtype, double magnitude) {
  Index code = 0;
  narrow(&magnitude, {dtype, &code, 1});
  return code;
}

double magnitudeOf(DType dtype, Index code) { return widened({dtype, &code}, 0); }

// Newton's method on the tail's logarithm. It only starts the search, so libm decides no bit.
template <class Real>
double guessFor(Real q) {
  Real t = std::sqrt(-2 * std::log(2 * q));
  for (int step = 0; step < 6; ++step) {
    const Real x = t / std::numbers::sqrt2_v<Real>;
    const Real tail = std::erfc(x) / 2;
    const Real excess = q < 0.25 ? tail - q : (1 - 2 * q - std::erf(x)) / 2;
    t += std::log1p(excess / q) * tail * std::exp(x * x) * std::sqrt(2 * std::numbers::pi_v<Real>);
  }
  return t >= 0 && t < kLargestMagnitude ? static_cast<double>(t) : 0;
}

// For the first code that passes a test, in [low, high]. It strides away from a guess, and then bisects.
struct Search {
  void learn(bool probePasses) {
    (probePasses ? high : low) = probePasses ? probe : probe + 1;
    const bool overshoots = stride > high - low;
    probe = overshoots ? low + (high - low) / 2 : probePasses ? high - stride : low + stride - 1;
    if (!overshoots) stride *= 2;
  }

  Index element;
  double q;
  Index probe;
  Index high;
  Index low = 0;
  Index stride = 1;
};

void probeEach(DType dtype, std::span<Search> searches) {
  std::array<double, kChunk> below;
  std::array<double, kChunk> above;
  std::array<double, kChunk> q;
  for (Index i = 0; const Search& search : searches) {
    below[i] = magnitudeOf(dtype, search.probe);
    above[i] = magnitudeOf(dtype, search.probe + 1);
    q[i++] = search.q;
  }
  std::array<float, kChunk> passes;
  roundOnce({DType::Float32, passes.data(), std::ssize(searches)}, [&]<class R>() {
    return [&, slope = sqrt(R(0.125))](Range range) {
      const auto load = [&](const auto& numbers) { return R::load({DType::Float64, numbers.data()}, range); };
      return ifNegative(erfc((load(below) + load(above)) * slope) - load(q) * 2, 1, 0);
    };
  });
  for (Index i = 0; Search& search : searches) search.learn(passes[i++] != 0);
}

}  // namespace

void probit(const Source& probabilities, const Sink& out) {
  std::array<double, kChunk> results{};
  std::vector<Search> searches;
  for (Index i = 0; i < out.count; ++i) {
    const double p = widened(probabilities, i);
    const double q = p < 0.5 ? p : 1 - p;  // exact for p up to 2
    if (q > 0 && q < 0.5) {
      results[i] = p - 0.5;  // only its sign is kept
      const double guess = out.dtype == DType::Float64 ? guessFor<long double>(q) : guessFor(q);
      searches.push_back({i, q, encodingOf(out.dtype, guess), encodingOf(out.dtype, kLargestMagnitude)});
    } else {
      results[i] = q == 0.5 ? 0 : q == 0 ? std::copysign(HUGE_VAL, p - 0.5) : std::numeric_limits<double>::quiet_NaN();
    }
  }
  while (!searches.empty()) {
    probeEach(out.dtype, searches);
    for (const Search& search : searches) {
      results[search.element] = std::copysign(magnitudeOf(out.dtype, search.low), results[search.element]);
    }
    std::erase_if(searches, [](const Search& search) { return search.low == search.high; });
  }
  narrow(results.data(), out);
}

}  // namespace goldref::ml
