// The fast tiers: chunks of real numbers, each known to lie within a radius of a double or a double-double.
#pragma once

#include <array>
#include <cstdint>

#include "core/elements.h"
#include "core/shape.h"

namespace goldref {

// The most numbers that one value of a formula holds. A few such chunks fit the first-level cache.
inline constexpr Index kChunk = 256;
inline constexpr Index kMaxLanes = 8;

// What is known of the signs of a whole chunk. It settles which zero a number too small for its ball rounds to.
enum class Sign : std::uint8_t { Unknown, AsMid, NonNegative };

// Radii follow the rounding errors that really occur, so an exact result has radius 0: that decides ties and zeros.
// A mid that is not finite, with radius 0, is exactly that IEEE 754 value. An infinite radius says nothing. A chunk
// of one number broadcasts, and holds that number in its first kMaxLanes places.
template <int Limbs>
struct Balls {
  using Plane = std::array<double, kChunk>;

  Balls(Index size, Sign known) : count(size), sign(known) {}  // NOLINT(*-member-init): a kernel fills the planes
  Balls(double exact);                                         // NOLINT(*-explicit-*): constants in formulas
  Balls(const Balls& other) { *this = other; }                 // NOLINT(*-member-init)
  Balls& operator=(const Balls& other);
  ~Balls() = default;

  static Balls load(const Source& source, Range range);
  static Balls pi();

  // Writes the elements whose rounding is certain, lists the others, and returns their number.
  Index roundInto(const Sink& out, Index* undecided) const;

  friend Balls operator+(const Balls& a, const Balls& b) { return a.plus(b); }
  friend Balls operator-(const Balls& a, const Balls& b) { return a.minus(b); }
  friend Balls operator*(const Balls& a, const Balls& b) { return a.times(b); }
  friend Balls operator/(const Balls& a, const Balls& b) { return a.over(b); }
  Balls operator-() const;

  // formula.h describes these.
  [[nodiscard]] Balls plus(const Balls& b) const;
  [[nodiscard]] Balls minus(const Balls& b) const;
  [[nodiscard]] Balls times(const Balls& b) const;
  [[nodiscard]] Balls over(const Balls& b) const;
  [[nodiscard]] Balls abs() const;
  [[nodiscard]] Balls sqrt() const;
  [[nodiscard]] Balls exp() const;
  [[nodiscard]] Balls expm1() const;
  [[nodiscard]] Balls log() const;
  [[nodiscard]] Balls log1p() const;
  [[nodiscard]] Balls erf() const;
  [[nodiscard]] Balls erfc() const;
  [[nodiscard]] Balls sin() const;
  [[nodiscard]] Balls cos() const;
  [[nodiscard]] Balls atan() const;
  [[nodiscard]] Balls clamp(double low, double high) const;
  [[nodiscard]] Balls nthRoot(int degree) const;
  [[nodiscard]] Balls pow(const Balls& exponent) const;
  [[nodiscard]] Balls ifNegative(const Balls& then, const Balls& otherwise) const;
  [[nodiscard]] Balls sum() const;
  [[nodiscard]] Balls affine(const Balls& centre, const Balls& factor, const Balls& offset) const;

  alignas(64) std::array<Plane, Limbs> mid;
  Plane radius;
  Index count;
  Sign sign;
  bool isExact = false;  // then only the first kMaxLanes radii are there, and zero
};

extern template struct Balls<1>;
extern template struct Balls<2>;

}  // namespace goldref
