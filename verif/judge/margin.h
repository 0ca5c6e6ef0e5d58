// How far each element of a tensor may lie from its expected value, and how far it does.
#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "numeric/simd/distance_kernels.h"
#include "numeric/stretches.h"

namespace goldref {

// A tensor here has one element, or one for each element that is judged.
struct Margin : simd::RadiusFormula {
  // No margin yet, in units of the last place of that type.
  static Margin inUnitsOf(DType dtype);

  [[nodiscard]] Stretch radiiAt(Range range, const Stretch& expected, Stretch& reaches) const;

  std::optional<Tensor> magnitude = std::nullopt;                 // else the expected value
  std::optional<Tensor> step = std::nullopt;                      // else 1
  std::optional<std::pair<Tensor, Tensor>> range = std::nullopt;  // to which both sides are clipped first
  double largest = HUGE_VAL;                                      // of the type's finite numbers
  bool isBitwise = false;                                         // the sign of a zero counts
};

// How far a result moves when the values that lead to it are disturbed as rounding would disturb them.
class Spread {
 public:
  void add(const Tensor& expected, const Tensor& disturbed);

  // What an element may be off by, beyond its margin. Much larger elements, such as masked ones, do not excuse it.
  [[nodiscard]] double allowedAt(double expected, double actual) const;
  [[nodiscard]] double allowedSquares(Index count) const;

 private:
  static constexpr int kBinades = 2048;  // the last is for what is not finite

  std::array<double, kBinades> largest_{};  // among the elements up to each binade
  double squares_ = 0;                      // in the sample that has the most
};

// Two tensors of one size, and of real types.
struct Comparison {
  const Workers& workers;
  const Tensor& expected;
  const Tensor& actual;
  const Margin& margin;
  const Spread* spread = nullptr;
};

struct ElementError {
  Index offset = 0;
  double expected = 0;
  double actual = 0;
  double allowed = 0;
  double share = 0;  // of what is allowed; more than 1 is wrong
};

struct Errors {
  [[nodiscard]] bool passes() const { return wrong == 0 && !isTooWidespread; }

  Index wrong = 0;
  bool isTooWidespread = false;  // each error is within the spread, but not all of them together
  double largestShare = 0;
  double excesses = 0;  // see simd::Shares
  double excessSquares = 0;
  Index clipped = 0;  // expected values beyond either end of the range
  simd::PairSums sums;
};

Errors errorsOf(const Comparison& comparison);

// In order, and slowly.
void forEachError(const Comparison& comparison, FunctionRef<void(const ElementError&)> visit);

simd::PairSums& operator+=(simd::PairSums& sums, const simd::PairSums& more);

// Of the tensors once both are clipped to the range of `margin`, if it has one.
simd::PairSums sumsOf(const Workers& workers, const Tensor& a, const Tensor& b, const Margin& margin = {});

}  // namespace goldref
