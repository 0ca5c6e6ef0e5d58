#include "numeric/decimal.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "numeric/big_float.h"
#include "numeric/convert.h"

namespace goldref {
namespace {

template <class Float>
std::string plainDecimal(Float value) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr};
}

// The double nearest to the shortest decimal that a float of 16 bits or fewer reads back as `value`.
double shortened(double value, DType dtype) {
  for (int digits = 0;; ++digits) {
    const std::string text = fmt::format("{:.{}e}", value, digits);
    double candidate = 0;
    std::from_chars(text.data(), text.data() + text.size(), candidate);
    std::uint16_t bits = 0;
    convert({DType::Float64, &candidate}, {dtype, &bits, 1}, {.saturate = false});
    if (widened({dtype, &bits}, 0) == value) return candidate;
  }
}

}  // namespace

std::string decimalOf(const Source& source, Index i) {
  if (source.dtype == DType::String) return source.at<std::string>(i);
  if (source.dtype == DType::Int64) return std::to_string(source.at<std::int64_t>(i));
  if (source.dtype == DType::UInt64) return std::to_string(source.at<std::uint64_t>(i));
  const double value = widened(source, i);
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
  if (source.dtype == DType::Float32) return plainDecimal(source.at<float>(i));
  const bool isNarrowFloat = kAllFloatTypes.contains(source.dtype) && source.dtype != DType::Float64;
  return plainDecimal(isNarrowFloat ? shortened(value, source.dtype) : value);
}

bool parseDecimal(const std::string& text, const Sink& out, const ByteFloatRounding& rounding) {
  // Truncated, and then made odd if that was inexact: it rounds into any shorter type as the text does.
  constexpr mpfr_prec_t kBits = 80;
  BigFloat number(kBits);
  char* end = nullptr;
  const bool isExact = mpfr_strtofr(number, text.c_str(), &end, 10, MPFR_RNDZ) == 0;
  const bool isNumber =
      !text.empty() && end == text.c_str() + text.size() && text.find_first_of("@,") == std::string::npos;
  if (!isNumber) mpfr_set_ui(number, 0, MPFR_RNDN);
  mpfr_prec_round(number, kBits + 1, MPFR_RNDN);
  if (isNumber && !isExact) (mpfr_signbit(number) != 0 ? mpfr_nextbelow : mpfr_nextabove)(number);

  if (kIntegerTypes.contains(out.dtype)) return number.truncateInto(out) && isNumber && mpfr_integer_p(number) != 0;
  const double value = out.dtype == DType::Float64 ? mpfr_get_d(number, MPFR_RNDN) : number.roundedToOdd();
  return !convert({DType::Float64, &value}, out, rounding) && isNumber;
}

}  // namespace goldref
