// The encodings of floats that C++ has no type for.
#pragma once

#include <cstdint>

#include "core/dtypes.h"

namespace goldref {

enum class Specials : std::uint8_t {
  Ieee,          // the top exponent holds infinities and NaNs
  NanOnly,       // all ones is NaN
  UnsignedZero,  // what would be -0 is the only NaN
  None,
};

struct FloatFormat {
  int exponentBits;
  int mantissaBits;
  int bias;
  Specials specials = Specials::Ieee;

  constexpr bool operator==(const FloatFormat&) const = default;
  [[nodiscard]] constexpr std::uint64_t signBit() const { return std::uint64_t{1} << (exponentBits + mantissaBits); }
  [[nodiscard]] constexpr std::uint64_t infinity() const { return signBit() - (std::uint64_t{1} << mantissaBits); }
  [[nodiscard]] constexpr std::uint64_t quietNan() const { return infinity() | std::uint64_t{1} << (mantissaBits - 1); }
};

// For every float type but float8_e8m0, which has neither sign nor mantissa.
constexpr FloatFormat formatOf(DType dtype) {
  switch (dtype) {
    case DType::Float4E2M1: return {2, 1, 1, Specials::None};
    case DType::Float6E2M3: return {2, 3, 1, Specials::None};
    case DType::Float6E3M2: return {3, 2, 3, Specials::None};
    case DType::Float8E4M3FN: return {4, 3, 7, Specials::NanOnly};
    case DType::Float8E4M3FNUZ: return {4, 3, 8, Specials::UnsignedZero};
    case DType::Float8E5M2: return {5, 2, 15};
    case DType::Float8E5M2FNUZ: return {5, 2, 16, Specials::UnsignedZero};
    case DType::Float16: return {5, 10, 15};
    case DType::BFloat16: return {8, 7, 127};
    case DType::Float32: return {8, 23, 127};
    default: return {11, 52, 1023};
  }
}

inline constexpr DTypeSet kByteFloatTypes = DTypeSet::range(DType::Float4E2M1, DType::Float8E8M0);

// How a number is brought into a float of one byte or less.
struct ByteFloatRounding {
  enum class Direction : std::uint8_t { Up, Down, Nearest };

  bool saturate = true;                  // too large a number becomes the largest finite one, not infinity or NaN
  bool saturateInfinity = true;          // and so does infinity, in the formats with an unsigned zero
  Direction powerOfTwo = Direction::Up;  // for float8_e8m0; the others round to nearest-even
};

double decodeByteFloat(DType dtype, std::uint8_t bits);
std::uint8_t encodeByteFloat(DType dtype, double value, const ByteFloatRounding& rounding);

}  // namespace goldref
