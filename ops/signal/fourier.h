// The discrete Fourier transform in float64, in O(n log n) for every n. docs/operators/signal.md defines its steps.
#pragma once

#include <memory>
#include <vector>

#include "ops/steps/array.h"

namespace goldref {

// cos(2 pi k / n) for k = 0 to n / 2. Rational cosines are exact, and so are the symmetries of the circle.
steps::Array cosinesOfTurn(const Workers& workers, Index n);

// std::complex may multiply in ways that differ between compilers.
struct Complex {
  friend Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
  friend Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
  }
  friend Complex operator/(Complex a, double b) { return {a.real / b, a.imaginary / b}; }
  [[nodiscard]] Complex conjugate() const { return {real, -imaginary}; }

  double real = 0;
  double imaginary = 0;
};

// The forward transform of one length. Threads may share it.
class Fourier {
 public:
  Fourier(const Workers& workers, Index length);
  ~Fourier();

  // Reads x[0], x[stride] and so on.
  void transform(const Complex* x, Index stride, Complex* spectrum) const;

 private:
  class Chirp;

  // Joins `radix` spectra of length `part`.
  struct Level {
    Index radix;
    Index part;
    std::vector<Complex> roots;  // of unity, of the joined length
  };

  void descend(std::size_t depth, const Complex* x, Index stride, Complex* spectrum) const;

  std::vector<Level> levels_;           // the longest first
  std::unique_ptr<const Chirp> chirp_;  // for what is left of the length without its small factors, if more than 1
};

}  // namespace goldref
