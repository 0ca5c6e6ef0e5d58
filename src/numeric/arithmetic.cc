#include "numeric/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "numeric/convert.h"
#include "numeric/simd/kernels.h"

namespace goldref {
namespace {

using Buffer = std::array<double, kChunk>;

template <Arithmetic Operation, std::integral Integer>
Integer apply(Integer a, Integer b) {
  using enum Arithmetic;
  using Wrapping = std::make_unsigned_t<decltype(a + b)>;
  if constexpr (Operation == Add) return static_cast<Integer>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  if constexpr (Operation == Subtract) return static_cast<Integer>(static_cast<Wrapping>(a) - static_cast<Wrapping>(b));
  if constexpr (Operation == Multiply) return static_cast<Integer>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
  if constexpr (Operation == Min) return std::min(a, b);
  if constexpr (Operation == Max) return std::max(a, b);
  if constexpr (Operation == Divide) {
    if (std::cmp_equal(b, -1)) return apply<Subtract, Integer>(0, a);
    return b == 0 ? 0 : static_cast<Integer>(a / b);
  }
}

template <Arithmetic Operation, std::floating_point Float>
Float apply(Float a, Float b) {
  using enum Arithmetic;
  Float result = a + b;
  if constexpr (Operation == Subtract) result = a - b;
  if constexpr (Operation == Multiply) result = a * b;
  if constexpr (Operation == Divide) result = a / b;
  if constexpr (Operation == Min || Operation == Max) {
    if (!std::isunordered(a, b)) result = Operation == Min ? std::min(a, b) : std::max(a, b);
    if (a == b && std::signbit(b) == (Operation == Min)) result = b;
  }
  return std::isnan(result) ? std::numeric_limits<Float>::quiet_NaN() : result;
}

void combineIntegers(Arithmetic operation, const Source& a, const Source& b, const Sink& out) {
  visitDType<kIntegerTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) {
    visitArithmetic(operation, [&]<Arithmetic Operation>(ArithmeticTag<Operation>) {
      const auto* const left = &a.at<Storage<T>>(0);
      std::transform(left, left + out.count, &b.at<Storage<T>>(0), &out.at<Storage<T>>(0),
                     apply<Operation, Storage<T>>);
    });
  });
}

// A double has more than 2p + 2 bits, so rounding twice is rounding once (Figueroa, 1995).
void combineHalves(Arithmetic operation, const Source& a, const Source& b, const Sink& out) {
  Buffer left;
  Buffer right;
  widen(a, a.isUniform() ? 1 : out.count, left.data());
  widen(b, b.isUniform() ? 1 : out.count, right.data());
  simd::elementKernels().combine(operation, {DType::Float64, left.data(), a.isUniform() ? 0 : 1},
                                 {DType::Float64, right.data(), b.isUniform() ? 0 : 1},
                                 {DType::Float64, left.data(), out.count});
  narrow(left.data(), out);
}

Source consecutive(const Source& source, Index count, Buffer& buffer) {
  if (source.isConsecutive()) return source;
  copyElements(source, {source.dtype, buffer.data(), count});
  return {source.dtype, buffer.data()};
}

}  // namespace

void combine(Arithmetic operation, const Source& a, const Source& b, const Sink& out) {
  const bool isNative = out.dtype == DType::Float32 || out.dtype == DType::Float64;
  const auto isDirect = [](const Source& source) { return source.isConsecutive() || source.isUniform(); };
  if (out.count == 0) return;
  if (isNative && isDirect(a) && isDirect(b)) return simd::elementKernels().combine(operation, a, b, out);

  Buffer left;
  Buffer right;
  for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
    if (!isNative && kFloatTypes.contains(out.dtype)) {
      combineHalves(operation, a.from(chunk.begin), b.from(chunk.begin), out.part(chunk));
    } else {
      (isNative ? simd::elementKernels().combine : combineIntegers)(
          operation, consecutive(a.from(chunk.begin), chunk.count, left),
          consecutive(b.from(chunk.begin), chunk.count, right), out.part(chunk));
    }
  }
}

void combineAt(Arithmetic operation, const Source& updates, std::span<const Index> offsets, const Sink& out) {
  visitDType<kNumberTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) {
    using E = Storage<T>;
    const E* update = static_cast<const E*>(updates.data);
    E* const targets = static_cast<E*>(out.data);
    if constexpr (std::is_arithmetic_v<E>) {
      visitArithmetic(operation, [&]<Arithmetic Operation>(ArithmeticTag<Operation>) {
        for (const Index at : offsets) targets[at] = apply<Operation, E>(targets[at], *update++);
      });
    } else {
      for (const Index at : offsets) combineHalves(operation, {T, targets + at}, {T, update++}, {T, targets + at, 1});
    }
  });
}

void roundToWhole(Whole direction, std::span<double> values) { simd::elementKernels().roundToWhole(direction, values); }

void scaleNegatives(std::span<double> values, const double* factors) {
  simd::elementKernels().scaleNegatives(values, factors);
}

void fold(Arithmetic operation, const Source& source, Index count, const Sink& out) {
  Buffer buffer;
  const Source partial{out.dtype, buffer.data()};
  Sink target{out.dtype, buffer.data(), std::min(count, kChunk)};
  copyElements(source, target);
  for (const Range chunk : chunksOf({target.count, count - target.count}, kChunk)) {
    combine(operation, partial, source.from(chunk.begin), target.part({0, chunk.count}));
  }
  for (; target.count > 1; target.count -= target.count / 2) {
    combine(operation, partial, partial.from(target.count - target.count / 2), target.part({0, target.count / 2}));
  }
  copyElements(partial, out);
}

}  // namespace goldref
