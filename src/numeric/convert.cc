#include "numeric/convert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "numeric/simd/kernels.h"

namespace goldref {
namespace {

constexpr DTypeSet kWholeTypes = kAllIntegerTypes | DTypeSet{DType::Bool};
constexpr DTypeSet kSubByteIntegerTypes = {DType::Int2, DType::Int4, DType::UInt2, DType::UInt4};

template <DType T>
constexpr int kSubByteWidth = T == DType::Int2 || T == DType::UInt2 ? 2 : 4;

// A whole number as a C++ integer.
template <DType T>
auto integerOf(Storage<T> element) {
  if constexpr (!kSubByteIntegerTypes.contains(T)) {
    return +element;
  } else {
    constexpr int kSignBit = kAllSignedTypes.contains(T) ? 1 << (kSubByteWidth<T> - 1) : 0;
    return (element.bits ^ kSignBit) - kSignBit;
  }
}

template <DType T>
Storage<T> wrapped(std::uint64_t value) {
  if constexpr (kSubByteIntegerTypes.contains(T)) {
    return {static_cast<std::uint8_t>(value % (1U << kSubByteWidth<T>))};
  } else {
    return static_cast<Storage<T>>(value);
  }
}

template <class Integer>
double roundedToOdd(Integer value) {
  if constexpr (sizeof value < 8) {
    return value;
  } else {
    const bool negative = std::cmp_less(value, 0);
    std::uint64_t magnitude = negative ? 0 - static_cast<std::uint64_t>(value) : value;
    if (const int excess = static_cast<int>(std::bit_width(magnitude)) - 53; excess > 0) {
      const std::uint64_t dropped = magnitude % (std::uint64_t{1} << excess);
      magnitude = (magnitude - dropped) | (dropped != 0 ? std::uint64_t{1} << excess : 0);
    }
    return negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
  }
}

template <DType T>
std::optional<Index> truncateAll(const double* values, const Sink& out) {
  using Integer = std::conditional_t<kSubByteIntegerTypes.contains(T), std::int64_t, Storage<T>>;
  using Limits = std::numeric_limits<Integer>;
  const double pastMax = std::ldexp(1.0, Limits::digits);
  std::optional<Index> firstUndefined;
  for (Index i = 0; i < out.count; ++i) {
    const double whole = kSubByteIntegerTypes.contains(T) ? std::nearbyint(values[i]) : std::trunc(values[i]);
    Integer result = 0;
    if (whole >= static_cast<double>(Limits::min()) && whole < pastMax) {
      result = static_cast<Integer>(whole);
    } else {
      if (!std::isnan(whole)) result = whole < 0 ? Limits::min() : Limits::max();
      if (!firstUndefined) firstUndefined = i;
    }
    out.at<Storage<T>>(i) = wrapped<T>(result);
  }
  return firstUndefined;
}

std::optional<Index> convertThroughDoubles(const Source& source, const Sink& out, const ByteFloatRounding& rounding) {
  std::array<double, kChunk> values;
  widen(source, out.count, values.data());
  std::optional<Index> firstUndefined;
  if (kFloatTypes.contains(out.dtype)) {
    narrow(values.data(), out);
  } else if (kByteFloatTypes.contains(out.dtype)) {
    for (Index i = 0; i < out.count; ++i) out.at<std::uint8_t>(i) = encodeByteFloat(out.dtype, values[i], rounding);
  } else if (out.dtype == DType::Bool) {
    for (Index i = 0; i < out.count; ++i) out.at<bool>(i) = values[i] != 0;
  } else {
    visitDType<kAllIntegerTypes>(out.dtype,
                                 [&]<DType T>(DTypeTag<T>) { firstUndefined = truncateAll<T>(values.data(), out); });
  }
  return firstUndefined;
}

void convertWholeNumbers(const Source& source, const Sink& out) {
  std::array<std::uint64_t, kChunk> values;
  visitDType<kWholeTypes>(source.dtype, [&]<DType T>(DTypeTag<T>) {
    for (Index i = 0; i < out.count; ++i) {
      const auto value = integerOf<T>(source.at<Storage<T>>(i));
      values[i] = out.dtype == DType::Float64 ? std::bit_cast<std::uint64_t>(static_cast<double>(value)) : value;
    }
  });
  if (out.dtype == DType::Float64) return copyElements({out.dtype, values.data()}, out);
  visitDType<kWholeTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) {
    std::transform(values.begin(), values.begin() + out.count, &out.at<Storage<T>>(0), wrapped<T>);
  });
}

}  // namespace

void widen(const Source& source, Index count, double* out) {
  if (kFloatTypes.contains(source.dtype)) {
    const auto widenConsecutive = simd::elementKernels().widen;
    if (count == 1 || source.isConsecutive()) return widenConsecutive({source.dtype, source.addressOf(0)}, count, out);
    std::array<double, kChunk> gathered;
    for (const Range chunk : chunksOf({0, count}, kChunk)) {
      copyElements(source.from(chunk.begin), {source.dtype, gathered.data(), chunk.count});
      widenConsecutive({source.dtype, gathered.data()}, chunk.count, out + chunk.begin);
    }
  } else if (kByteFloatTypes.contains(source.dtype)) {
    for (Index i = 0; i < count; ++i) out[i] = decodeByteFloat(source.dtype, source.at<std::uint8_t>(i));
  } else {
    visitDType<kWholeTypes>(source.dtype, [&]<DType T>(DTypeTag<T>) {
      for (Index i = 0; i < count; ++i) out[i] = roundedToOdd(integerOf<T>(source.at<Storage<T>>(i)));
    });
  }
}

double widened(const Source& source, Index i) {
  if (source.dtype == DType::Float32) return source.at<float>(i);
  double value = 0;
  widen(source.from(i), 1, &value);
  return value;
}

void narrow(const double* values, const Sink& out) { simd::elementKernels().narrow(values, out); }

std::optional<Index> convert(const Source& source, const Sink& out, const ByteFloatRounding& rounding) {
  const bool staysWhole =
      kWholeTypes.contains(source.dtype) && (kWholeTypes.contains(out.dtype) || out.dtype == DType::Float64);
  std::optional<Index> firstUndefined;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    if (staysWhole) {
      convertWholeNumbers(source.from(chunk.begin), out.part(chunk));
    } else if (const auto undefined = convertThroughDoubles(source.from(chunk.begin), out.part(chunk), rounding)) {
      firstUndefined = firstUndefined.value_or(chunk.begin + *undefined);
    }
  }
  return firstUndefined;
}

double largestValue(DType dtype) {
  if (!kFloatTypes.contains(dtype)) return HUGE_VAL;
  const FloatFormat format = formatOf(dtype);
  return std::ldexp(2 - std::ldexp(1.0, -format.mantissaBits), format.bias);
}

Tensor scalarTensor(DType dtype, double value) {
  Tensor tensor(dtype, {});
  convert({DType::Float64, &value}, Sink::of(tensor));
  return tensor;
}

void setAll(double value, const Sink& out) {
  std::uint64_t bits = 0;
  convert({DType::Float64, &value}, {out.dtype, &bits, 1});
  copyElements({out.dtype, &bits, 0}, out);
}

void copyElements(const Source& source, const Sink& out) {
  visitWidth(source.dtype, [&]<class E>(std::type_identity<E>) {
    const auto* const from = static_cast<const E*>(source.data);
    auto* const to = static_cast<E*>(out.data);
    if (source.offsets != nullptr) {
      std::transform(source.offsets, source.offsets + out.count, to, [from](Index offset) { return from[offset]; });
    } else if (source.stride == 1) {
      std::copy_n(from, out.count, to);
    } else {
      for (Index i = 0, count = out.count, stride = source.stride; i < count; ++i) to[i] = from[i * stride];
    }
  });
}

}  // namespace goldref
