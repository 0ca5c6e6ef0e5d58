// Where two tensors of one type and shape differ, and by how much.
#pragma once

#include <optional>
#include <string>

#include "goldref/tensor.h"
#include "verif/compare.h"

namespace goldref {

// With neither, elements must have the same bits. With either, an element passes if it is within one of them; both
// zeros are then equal, as are all NaNs, and an infinity equals only itself.
struct Allowance {
  std::optional<std::uint64_t> units;  // in the last place
  std::optional<Tolerance> tolerance;  // relative to the second tensor
};

struct ElementText {
  std::string hex;  // the bits, or a string's bytes
  std::string decimal;
};

// A distance counts the steps from one number of the type to the next: ULP for floats, with both zeros as one
// number, and LSB for integers. There is none to a NaN or between strings. Complex numbers take their farther part's.
struct Mismatch {
  Index offset;
  Shape index;
  ElementText a;
  ElementText b;
  std::optional<std::uint64_t> distance;
};

struct Mismatches {
  Index count = 0;    // of the elements that are not allowed
  Index allowed = 0;  // of those that have other bits, but pass
  std::optional<std::uint64_t> largestDistance;
  std::optional<Mismatch> first;
};

Mismatches mismatchesOf(const Tensor& a, const Tensor& b, const Allowance& allowance);

Shape indexAt(Index offset, const Shape& shape);

// "ULP" or "LSB".
std::string_view unitOfDistance(DType dtype);

}  // namespace goldref
