#include "numeric/quantized_output.h"

#include <algorithm>
#include <cmath>

#include "numeric/simd/integer_kernels.h"

namespace goldref {
namespace {

// Writes `out`, and returns the first quotient that is NaN.
std::optional<Index> saturate(const float* quotients, const Source& zeroPoints, const Sink& out) {
  if (!simd::codeKernels().saturate(quotients, zeroPoints, out)) return std::nullopt;
  return std::find_if(quotients, quotients + out.count, [](float x) { return std::isnan(x); }) - quotients;
}

}  // namespace

void QuantizedOutput::storeIntegers(Index first, std::span<const float> quotients, const Source& zeroPoints) {
  if (const auto nan = saturate(quotients.data(), zeroPoints, part({first, std::ssize(quotients)})))
    noteUndefined(first + *nan);
}

void QuantizedOutput::storeIntegers(Index first, std::span<const float> quotients, double zeroPoint) {
  const auto single = static_cast<float>(zeroPoint);
  storeIntegers(first, quotients, {DType::Float32, &single, 0});
}

void QuantizedOutput::storeListed(Index first, std::span<const Index> listed, const float* wholes, double zeroPoint) {
  const auto single = static_cast<float>(zeroPoint);
  std::array<std::uint8_t, kChunk> codes;
  if (const auto nan = saturate(wholes, {DType::Float32, &single, 0}, {dtype(), codes.data(), std::ssize(listed)}))
    noteUndefined(first + listed[*nan]);
  for (std::size_t i = 0; i < listed.size(); ++i) whole_.at<std::uint8_t>(first + listed[i]) = codes[i];
}

void QuantizedOutput::storeFloats(Index first, std::span<const double> values) {
  const bool hasNan = formatOf(dtype()).specials != Specials::None;
  for (Index i = first; double value : values) {
    if (std::isnan(value)) {
      if (!hasNan) noteUndefined(i);
      value = hasNan ? std::abs(value) : 0;
    }
    whole_.at<std::uint8_t>(i++) = encodeByteFloat(dtype(), value, rounding_);
  }
}

std::optional<Index> QuantizedOutput::firstUndefined() const {
  const Index first = firstUndefined_;
  return first < whole_.count ? std::optional(first) : std::nullopt;
}

void QuantizedOutput::noteUndefined(Index element) {
  Index first = firstUndefined_;
  while (element < first && !firstUndefined_.compare_exchange_weak(first, element)) {
  }
}

}  // namespace goldref
