#include "ops/signal/fourier.h"

#include <array>
#include <bit>
#include <numbers>
#include <numeric>

#include "ops/elementwise/nodes.h"

namespace goldref {
namespace {

using steps::Array;

// It is part of the results' definition.
constexpr Index kLargestRadix = 31;

// Cosines of the multiples of 1 / n of a turn, where 4 divides n. Only angles up to an eighth of a turn are computed.
class Circle {
 public:
  Circle(const Workers& workers, Index n) : n_(n) {
    const Array angles = steps::tabulate(workers, n / 8 + 1, [n](Index k) {
      return 2 * std::numbers::pi * (static_cast<double>(k) / static_cast<double>(n));
    });
    cosines_ = steps::evaluate(CosNode(), {angles}).tensor();
    sines_ = steps::evaluate(SinNode(), {angles}).tensor();
    if (n % 12 == 0) sines_.elements<double>()[n / 12] = 0.5;
  }

  // For k in (-n, n).
  [[nodiscard]] double cosine(Index k) const {
    const Index folded = std::min(std::abs(k), n_ - std::abs(k));
    const Index acute = std::min(folded, n_ / 2 - folded);
    const double size =
        8 * acute <= n_ ? cosines_.elements<double>()[acute] : sines_.elements<double>()[n_ / 4 - acute];
    return acute == folded ? size : -size;
  }

  // e^(-2 pi i k / n), for k in [0, n).
  [[nodiscard]] Complex root(Index k) const { return {cosine(k), -cosine(k - n_ / 4)}; }

 private:
  Index n_;
  Tensor cosines_;
  Tensor sines_;
};

// How many steps of a Circle make 1 / n of a turn.
Index refinementOf(Index n) { return 4 / std::gcd<Index>(n, 4); }

void joinTwo(Index part, const Complex* roots, Complex* spectrum) {
  for (Index k = 0; k < part; ++k) {
    const Complex even = spectrum[k];
    const Complex odd = roots[k] * spectrum[part + k];
    spectrum[k] = even + odd;
    spectrum[part + k] = even - odd;
  }
}

void joinMany(Index radix, Index part, const Complex* roots, Complex* spectrum) {
  const Index length = radix * part;
  std::array<Complex, kLargestRadix> parts;
  for (Index k = 0; k < part; ++k) {
    for (Index r = 0; r < radix; ++r) parts[r] = spectrum[r * part + k];
    for (Index bin = k; bin < length; bin += part) {
      Complex sum = parts[0];
      for (Index r = 1, power = bin; r < radix; ++r, power += bin - (power + bin >= length ? length : 0)) {
        sum = sum + roots[power] * parts[r];
      }
      spectrum[bin] = sum;
    }
  }
}

}  // namespace

Array cosinesOfTurn(const Workers& workers, Index n) {
  const Index refinement = refinementOf(n);
  const Circle circle(workers, checkedMultiply(n, refinement));
  return steps::tabulate(workers, n / 2 + 1, [&](Index k) { return circle.cosine(k * refinement); });
}

// Bluestein's algorithm: 2 j k = j^2 + k^2 - (k - j)^2 makes the transform a convolution, of any length that is long
// enough.
class Fourier::Chirp {
 public:
  Chirp(const Workers& workers, Index length)
      : padded_(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)))),
        fourier_(workers, padded_),
        chirp_(length),
        response_(padded_) {
    const Circle circle(workers, 4 * length);
    std::vector<Complex> filter(padded_);
    for (Index j = 0, square = 0; j < length; square = (square + 2 * j + 1) % (2 * length), ++j) {
      chirp_[j] = circle.root(2 * square);
      filter[j] = filter[(padded_ - j) % padded_] = chirp_[j].conjugate();
    }
    fourier_.transform(filter.data(), 1, response_.data());
  }

  void transform(const Complex* x, Index stride, Complex* spectrum) const {
    std::vector<Complex> terms(padded_);
    std::vector<Complex> sums(padded_);
    for (Index j = 0; j < std::ssize(chirp_); ++j) terms[j] = x[j * stride] * chirp_[j];
    fourier_.transform(terms.data(), 1, sums.data());
    for (Index k = 0; k < padded_; ++k) terms[k] = (sums[k] * response_[k]).conjugate();
    fourier_.transform(terms.data(), 1, sums.data());
    for (Index k = 0; k < std::ssize(chirp_); ++k) {
      spectrum[k] = sums[k].conjugate() / static_cast<double>(padded_) * chirp_[k];
    }
  }

 private:
  Index padded_;
  Fourier fourier_;
  std::vector<Complex> chirp_;
  std::vector<Complex> response_;
};

Fourier::Fourier(const Workers& workers, Index length) {
  const Index points = checkedMultiply(length, refinementOf(length));
  const Circle circle(workers, points);
  for (Index radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) {
      std::vector<Complex> roots(radix == 2 ? length / 2 : length);
      for (Index k = 0, step = points / length; k < std::ssize(roots); ++k) roots[k] = circle.root(k * step);
      levels_.push_back({radix, length / radix, std::move(roots)});
    }
  }
  if (length > 1) chirp_ = std::make_unique<Chirp>(workers, length);
}

Fourier::~Fourier() = default;

void Fourier::transform(const Complex* x, Index stride, Complex* spectrum) const { descend(0, x, stride, spectrum); }

void Fourier::descend(std::size_t depth, const Complex* x, Index stride, Complex* spectrum) const {
  if (depth == levels_.size()) {
    if (chirp_) return chirp_->transform(x, stride, spectrum);
    *spectrum = *x;
    return;
  }
  const auto& [radix, part, roots] = levels_[depth];
  for (Index r = 0; r < radix; ++r) {
    if (part == 1) {
      spectrum[r] = x[r * stride];
    } else {
      descend(depth + 1, x + r * stride, stride * radix, spectrum + r * part);
    }
  }
  if (radix == 2) return joinTwo(part, roots.data(), spectrum);
  joinMany(radix, part, roots.data(), spectrum);
}

}  // namespace goldref
