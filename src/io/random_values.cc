#include "io/random_values.h"

#include <array>
#include <cmath>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "numeric/split_mix.h"

namespace goldref {
namespace {

// Wide integers are usually indices or masks, for which only 0 and 1 are always safe.
double numberOf(std::uint64_t bits, DType dtype) {
  if (kAllFloatTypes.contains(dtype)) return static_cast<double>(bits >> 11U) * 0x1p-52 - 1;
  if (dtype == DType::Bool || bitWidth(dtype) > 8) return static_cast<double>(bits >> 63U);
  const auto code = static_cast<double>(bits >> static_cast<unsigned>(64 - bitWidth(dtype)));
  return kAllSignedTypes.contains(dtype) ? code - std::ldexp(1.0, bitWidth(dtype) - 1) : code;
}

}  // namespace

Tensor randomTensor(DType dtype, const Shape& shape, std::uint64_t seed, std::uint64_t position) {
  const std::uint64_t stream = splitMix(seed, position);
  Tensor tensor(dtype, shape);
  Sink out = Sink::of(tensor);
  if (dtype == DType::String) {
    for (Index i = 0; i < out.count; ++i) out.at<std::string>(i) = std::to_string(splitMix(stream, i) >> 56U);
    return tensor;
  }
  if (!kRealTypes.contains(dtype))
    out = {dtype == DType::Complex64 ? DType::Float32 : DType::Float64, out.data, 2 * out.count};
  std::array<double, kChunk> numbers{};
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    for (Index i = 0; i < chunk.count; ++i) numbers[i] = numberOf(splitMix(stream, chunk.begin + i), out.dtype);
    convert({DType::Float64, numbers.data()}, out.part(chunk));
  }
  return tensor;
}

}  // namespace goldref
