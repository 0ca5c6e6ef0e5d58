#include "numeric/formats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace goldref {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kPowerOfTwoBias = 127;
constexpr std::uint8_t kPowerOfTwoNan = 0xff;

std::uint64_t largestFinite(const FloatFormat& format) {
  if (format.specials == Specials::Ieee) return format.infinity() - 1;
  return format.signBit() - (format.specials == Specials::NanOnly ? 2 : 1);
}

double decode(DType dtype, std::uint8_t bits) {
  if (dtype == DType::Float8E8M0) return bits == kPowerOfTwoNan ? kNan : std::ldexp(1.0, bits - kPowerOfTwoBias);
  const FloatFormat format = formatOf(dtype);
  const std::uint64_t code = bits & (format.signBit() - 1);
  const double sign = (bits & format.signBit()) != 0 ? -1 : 1;
  if (format.specials == Specials::UnsignedZero && bits == format.signBit()) return kNan;
  if (format.specials == Specials::Ieee && code == format.infinity()) return sign * HUGE_VAL;
  if (code > largestFinite(format)) return std::copysign(kNan, sign);
  const int exponent = std::max(static_cast<int>(code >> format.mantissaBits), 1);
  const auto significand =
      static_cast<double>(code - (static_cast<std::uint64_t>(exponent - 1) << format.mantissaBits));
  return sign * std::ldexp(significand, exponent - format.bias - format.mantissaBits);
}

std::uint8_t encodePowerOfTwo(double value, const ByteFloatRounding& rounding) {
  using enum ByteFloatRounding::Direction;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return kPowerOfTwoNan;
  const double inRange = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (inRange != magnitude && !rounding.saturate) return kPowerOfTwoNan;
  const int exponent = std::ilogb(inRange);
  const double significand = std::ldexp(inRange, -exponent);
  const bool up = rounding.powerOfTwo == Up ? significand > 1 : rounding.powerOfTwo == Nearest && significand >= 1.5;
  return static_cast<std::uint8_t>(exponent + kPowerOfTwoBias + (up ? 1 : 0));
}

std::uint64_t nanOf(const FloatFormat& format, std::uint64_t sign) {
  if (format.specials == Specials::Ieee) return sign | format.quietNan();
  return format.specials == Specials::NanOnly ? sign | (format.signBit() - 1) : format.signBit();
}

std::uint64_t encode(const FloatFormat& format, double value, const ByteFloatRounding& rounding) {
  const std::uint64_t sign = std::signbit(value) ? format.signBit() : 0;
  const bool unsignedZero = format.specials == Specials::UnsignedZero;
  if (std::isnan(value)) return nanOf(format, rounding.saturate ? 0 : sign);
  if (std::isinf(value) && unsignedZero && !rounding.saturateInfinity) return nanOf(format, sign);

  const double magnitude = std::min(std::abs(value), 0x1p64);
  const int lowestExponent = 1 - format.bias;
  const int exponent = magnitude == 0 ? lowestExponent : std::max(std::ilogb(magnitude), lowestExponent);
  const double steps = std::nearbyint(std::ldexp(magnitude, format.mantissaBits - exponent));
  const std::uint64_t code = (static_cast<std::uint64_t>(exponent - lowestExponent) << format.mantissaBits) +
                             static_cast<std::uint64_t>(steps);
  if (code <= largestFinite(format)) return code == 0 && unsignedZero ? 0 : sign | code;
  if (rounding.saturate || format.specials == Specials::None) return sign | largestFinite(format);
  return format.specials == Specials::Ieee ? sign | format.infinity() : nanOf(format, std::isinf(value) ? sign : 0);
}

}  // namespace

double decodeByteFloat(DType dtype, std::uint8_t bits) {
  static const auto tables = [] {
    std::vector<std::array<double, 256>> values;
    for (const DType type : kByteFloatTypes.list()) {
      auto& table = values.emplace_back();
      for (std::size_t code = 0; code < table.size(); ++code)
        table[code] = decode(type, static_cast<std::uint8_t>(code));
    }
    return values;
  }();
  return tables[std::to_underlying(dtype) - std::to_underlying(DType::Float4E2M1)][bits];
}

std::uint8_t encodeByteFloat(DType dtype, double value, const ByteFloatRounding& rounding) {
  if (dtype == DType::Float8E8M0) return encodePowerOfTwo(value, rounding);
  return static_cast<std::uint8_t>(encode(formatOf(dtype), value, rounding));
}

}  // namespace goldref
