#include "verif/mismatch.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "io/hash.h"
#include "numeric/convert.h"
#include "numeric/decimal.h"

namespace goldref {
namespace {

constexpr std::uint64_t kMiddle = std::uint64_t{1} << 63U;

std::uint64_t bitsOf(const Source& source, Index i) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, source.addressOf(i), bytesOf(source.dtype));
  return bits;
}

// Ascends by one from each number of the type to the next.
std::uint64_t ordinalOf(DType dtype, std::uint64_t bits) {
  const std::uint64_t sign = std::uint64_t{1} << (bitWidth(dtype) - 1);
  if (kAllSignedTypes.contains(dtype)) return bits ^ sign;
  if (!kAllFloatTypes.contains(dtype) || dtype == DType::Float8E8M0) return bits;
  return (bits & sign) != 0 ? kMiddle - (bits ^ sign) : kMiddle + bits;
}

struct Gap {
  std::optional<std::uint64_t> distance;
  bool isAllowed;
};

Gap gapBetweenNumbers(const Source& a, const Source& b, Index i, const Allowance& allowance) {
  const std::uint64_t from = ordinalOf(a.dtype, bitsOf(a, i));
  const std::uint64_t to = ordinalOf(b.dtype, bitsOf(b, i));
  const std::uint64_t distance = std::max(from, to) - std::min(from, to);
  if (bitsOf(a, i) == bitsOf(b, i)) return {0, true};
  const double x = widened(a, i);
  const double y = widened(b, i);
  const bool isLenient = allowance.units || allowance.tolerance;
  if (std::isnan(x) || std::isnan(y)) return {std::nullopt, isLenient && std::isnan(x) && std::isnan(y)};
  if (std::isinf(x) || std::isinf(y) || a.dtype == DType::Bool) return {distance, false};
  const double apart = kAllFloatTypes.contains(a.dtype) ? std::abs(x - y) : static_cast<double>(distance);
  const auto& [units, tolerance] = allowance;
  return {distance, (units && distance <= *units) ||
                        (tolerance && apart <= tolerance->absolute + tolerance->relative * std::abs(y))};
}

// Nothing if the elements have the same bits.
std::optional<Gap> gapAt(const Tensor& a, const Tensor& b, Index i, const Allowance& allowance) {
  if (a.dtype() == DType::String) {
    if (a.elements<std::string>()[i] == b.elements<std::string>()[i]) return std::nullopt;
    return Gap{std::nullopt, false};
  }
  const Index width = bytesOf(a.dtype());
  if (bytesIn(a).substr(i * width, width) == bytesIn(b).substr(i * width, width)) return std::nullopt;
  const Source x = numbersOf(a);
  const Source y = numbersOf(b);
  if (x.dtype == a.dtype()) return gapBetweenNumbers(x, y, i, allowance);
  const Gap real = gapBetweenNumbers(x, y, 2 * i, allowance);
  const Gap imaginary = gapBetweenNumbers(x, y, 2 * i + 1, allowance);
  return Gap{real.distance && imaginary.distance ? std::max(real.distance, imaginary.distance) : std::nullopt,
             real.isAllowed && imaginary.isAllowed};
}

ElementText textOfNumber(const Source& source, Index i) {
  ElementText text{fmt::format("0x{:0{}x}", bitsOf(source, i), ceilDivide(bitWidth(source.dtype), 4)), {}};
  if (source.dtype == DType::Float32) {
    text.decimal = fmt::to_string(source.at<float>(i));
  } else {
    text.decimal = kAllFloatTypes.contains(source.dtype) ? fmt::to_string(widened(source, i)) : decimalOf(source, i);
  }
  return text;
}

ElementText textOfElement(const Tensor& tensor, Index i) {
  if (tensor.dtype() == DType::String) {
    const std::string& text = tensor.elements<std::string>()[i];
    const std::vector<std::uint8_t> bytes(text.begin(), text.end());
    return {fmt::format("0x{:02x}", fmt::join(bytes, "")), fmt::format("{:?}", text)};
  }
  const Source numbers = numbersOf(tensor);
  if (numbers.dtype == tensor.dtype()) return textOfNumber(numbers, i);
  const ElementText real = textOfNumber(numbers, 2 * i);
  const ElementText imaginary = textOfNumber(numbers, 2 * i + 1);
  return {real.hex + ", " + imaginary.hex, real.decimal + ", " + imaginary.decimal};
}

}  // namespace

Mismatches mismatchesOf(const Tensor& a, const Tensor& b, const Allowance& allowance) {
  Mismatches found;
  if (a.dtype() != DType::String && bytesIn(a) == bytesIn(b)) return found;
  for (Index i = 0; i < a.size(); ++i) {
    const std::optional<Gap> gap = gapAt(a, b, i, allowance);
    if (!gap) continue;
    found.largestDistance = std::max(found.largestDistance, gap->distance);
    ++(gap->isAllowed ? found.allowed : found.count);
    if (!gap->isAllowed && !found.first)
      found.first = {i, indexAt(i, a.shape()), textOfElement(a, i), textOfElement(b, i), gap->distance};
  }
  return found;
}

Shape indexAt(Index offset, const Shape& shape) {
  Shape index = rowMajorStrides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) index[axis] = offset / index[axis] % shape[axis];
  return index;
}

std::string_view unitOfDistance(DType dtype) {
  return dtype == DType::Bool || kAllIntegerTypes.contains(dtype) ? "LSB" : "ULP";
}

}  // namespace goldref
