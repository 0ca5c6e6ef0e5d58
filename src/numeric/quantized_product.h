// The matrix product of 8-bit operands that have zero points and scales.
#pragma once

#include <optional>
#include <vector>

#include "numeric/product.h"
#include "numeric/quantized_output.h"

namespace goldref {

// One value for each row of a, or for each column of b, counted through the whole batch. The list repeats as often as
// needed, so a single value serves a whole tensor.
struct PerLine {
  [[nodiscard]] double operator[](Index line) const {
    const Index size = std::ssize(values);
    return values[size == 1 ? 0 : line < size ? line : line % size];
  }

  std::vector<double> values;
};

struct LineQuantization {
  PerLine scales{{1}};
  PerLine zeroPoints{{0}};
};

struct ProductQuantization {
  LineQuantization a;
  LineQuantization b;
  Quantization out;
};

// Sums (a - zero point) (b - zero point), and an int32 c, wrapping in 32 bits. What follows depends on the output:
//  - int32 is that sum;
//  - a type of kFloatTypes is alpha, both scales and the sum multiplied, plus a float c, rounded once;
//  - int8 or uint8 is that product over the output's scale, rounded once to even, plus the zero point, saturated.
// If any of the three is a float8, nothing wraps, and there is no c. Beta is not used. Returns the first element that
// is NaN in a type without one.
std::optional<Index> multiplyQuantized(const Workers& workers, const Product& product,
                                       const ProductQuantization& quantization);

// The two ways to finish some sums exactly: as a formula for the quotients of codes, and into a row of floats.
inline auto exactRequantization(Source sums, double rowScale, Source columnScales, double outputScale) {
  return [=]<class R>() {
    return [=](Range range) { return R::load(sums, range) * R::load(columnScales, range) * rowScale / outputScale; };
  };
}
struct Task;
void scaleSums(const Product& product, const Task& task, Index row, const Source& sums, double rowScale,
               const Source& columnScales);

}  // namespace goldref
