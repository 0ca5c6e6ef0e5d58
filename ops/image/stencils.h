// Weighted sums of a few elements, in float64: what every interpolation comes down to.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "ops/image/nodes.h"
#include "ops/op.h"

namespace goldref {

inline constexpr DTypeSet kSampledTypes =
    kNumberTypes | DTypeSet{DType::Bool, DType::Complex64, DType::Complex128, DType::String};

struct Tap {
  Index offset;
  double weight;
};
using Taps = std::vector<Tap>;

// A weight of zero is no term. One for an element that is there already is added to its weight; filters come back to
// an element within four taps or not at all.
inline void addTap(Taps& taps, Index offset, double weight) {
  if (weight == 0) return;
  for (Tap& tap : std::span(taps).last(std::min<std::size_t>(taps.size(), 4))) {
    if (tap.offset != offset) continue;
    tap.weight += weight;
    return;
  }
  taps.push_back({offset, weight});
}

// Keys's kernel, at a distance that is not negative.
inline double cubicWeight(double distance, double a) {
  if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

// Calls visit(index, weight) for the neighbours of the coordinate whole + fraction, in rising order.
template <class Visit>
void forLinearNeighbours(Index whole, double fraction, const Visit& visit) {
  visit(whole, 1 - fraction);
  visit(whole + 1, fraction);
}

template <class Visit>
void forCubicNeighbours(Index whole, double fraction, double a, const Visit& visit) {
  for (Index j = -1; j <= 2; ++j) visit(whole + j, cubicWeight(std::abs(static_cast<double>(j) - fraction), a));
}

// The taps of each of a list of outputs.
class Stencils {
 public:
  [[nodiscard]] Index size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::span<const Tap> operator[](Index i) const {
    return std::span(taps_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

  void clear();
  void add(std::span<const Tap> taps);

  // Adds an output with a tap for each choice of one tap on every axis, in row-major order.
  void addProduct(std::span<const Taps> axes);

  // Each output is +0 plus its products, in order. The elements are float32 or float64.
  void apply(const Source& elements, double* out) const;

  // The same for `planes` sets of elements that lie `stride` apart. Calls take(plane, outputs) for each.
  void applyToPlanes(const Source& first, Index stride, Index planes, FunctionRef<void(Index, double*)> take) const;

 private:
  Taps taps_;
  std::vector<Index> starts_{0};
};

// Reads real numbers, each as its nearest double.
void readDoubles(const Source& source, Index count, double* out);

// A real tensor in a type that Stencils reads.
Tensor asFloats(const Workers& workers, const Tensor& x);

// A complex tensor as floats, with a last axis for the two parts.
Tensor partsOf(const Tensor& x);

// Strings can be picked, but not blended.
void requireBlendable(DType dtype, Interpolation interpolation);

// Reports the first of some coordinates that has no place: a NaN, or an infinity unless those are allowed.
void reportLostCoordinates(Operands& io, const Tensor& coordinates, std::string_view name, bool allowsInfinity);

}  // namespace goldref
