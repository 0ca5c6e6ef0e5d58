// Complex numbers as pairs of floats.
#pragma once

#include "core/elements.h"

namespace goldref {

constexpr bool hasTwoParts(DType dtype) { return dtype == DType::Complex64 || dtype == DType::Complex128; }
constexpr Index partCountOf(DType dtype) { return hasTwoParts(dtype) ? 2 : 1; }

constexpr DType partTypeOf(DType dtype) {
  if (!hasTwoParts(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

}  // namespace goldref
