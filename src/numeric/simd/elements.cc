// Conversions, and the arithmetic that IEEE 754 hardware already rounds correctly.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/elements.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

void widen(const Source& source, Index count, double* out) {
  visitDType<kFloatTypes>(source.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    const auto* const from = static_cast<const Storage<T>*>(source.data);
    double* const to = out;
    const Index n = count;
    Index i = 0;
    for (; i + kLanes <= n; i += kLanes) store(loadWidened<T>(from + i), to + i);
    if (i < n) storeUpTo(D(), loadWidened<T>(from + i, n - i), to + i, n - i);
  });
}

void narrow(const double* values, const Sink& out) {
  visitDType<kFloatTypes>(out.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    auto* const to = static_cast<Storage<T>*>(out.data);
    for (Index i = 0, count = out.count; i < count; i += kLanes) {
      const V value = loadUpTo(D(), values + i, count - i);
      storeEncoded<T>(withSignOf<T>(value, encodeMagnitude<T>(hn::Abs(value))), to + i, count - i);
    }
  });
}

template <Arithmetic Operation, class Vector>
HWY_INLINE Vector apply(Vector a, Vector b, Vector nan) {
  using enum Arithmetic;
  if constexpr (Operation == Min || Operation == Max) {
    // Equal operands differ at most in the sign of zero.
    const Vector ordered = Operation == Min ? hn::IfThenElse(a == b, hn::Or(a, b), hn::Min(a, b))
                                            : hn::IfThenElse(a == b, hn::And(a, b), hn::Max(a, b));
    return hn::IfThenElse(hn::And(a == a, b == b), ordered, nan);  // NOLINT(misc-redundant-expression)
  } else {
    Vector result = a + b;
    if constexpr (Operation == Subtract) result = a - b;
    if constexpr (Operation == Multiply) result = a * b;
    if constexpr (Operation == Divide) result = a / b;
    return hn::IfThenElse(hn::IsNaN(result), nan, result);
  }
}

template <Arithmetic Operation, class Lane>
void combineLanes(const Source& a, const Source& b, const Sink& out) {
  const hn::ScalableTag<Lane> tag;
  constexpr Index kStep = hn::MaxLanes(hn::ScalableTag<Lane>());
  const auto nan = hn::Set(tag, std::numeric_limits<Lane>::quiet_NaN());
  const auto* const left = static_cast<const Lane*>(a.data);
  const auto* const right = static_cast<const Lane*>(b.data);
  const auto firstLeft = hn::Set(tag, *left);
  const auto firstRight = hn::Set(tag, *right);
  const bool leftVaries = a.stride != 0;
  const bool rightVaries = b.stride != 0;
  auto* const to = static_cast<Lane*>(out.data);
  const auto step = [&](Index i, Index count) HWY_ATTR {
    const auto x = leftVaries ? loadUpTo(tag, left + i, count) : firstLeft;
    const auto y = rightVaries ? loadUpTo(tag, right + i, count) : firstRight;
    storeUpTo(tag, apply<Operation>(x, y, nan), to + i, count);
  };
  const Index count = out.count;
  Index i = 0;
  for (; i + kStep <= count; i += kStep) step(i, kStep);
  if (i < count) step(i, count - i);
}

void combine(Arithmetic operation, const Source& a, const Source& b, const Sink& out) {
  visitArithmetic(operation, [&]<Arithmetic Operation>(ArithmeticTag<Operation>) HWY_ATTR {
    (out.dtype == DType::Float32 ? combineLanes<Operation, float> : combineLanes<Operation, double>)(a, b, out);
  });
}

// Below 2^52, adding that much rounds to a whole number. From there on, every double is one.
void roundToWhole(Whole direction, std::span<double> values) {
  for (Index i = 0, count = std::ssize(values); i < count; i += kLanes) {
    const V x = loadUpTo(D(), &values[i], count - i);
    const V shift = hn::IfThenElseZero(hn::Abs(x) < splat(0x1p52), hn::CopySign(splat(0x1p52), x));
    V whole = (x + shift) - shift;
    if (direction == Whole::Below) whole -= hn::IfThenElseZero(whole > x, splat(1));
    if (direction == Whole::Above) whole += hn::IfThenElseZero(whole < x, splat(1));
    storeUpTo(D(), hn::CopySign(whole, x), &values[i], count - i);
  }
}

void scaleNegatives(std::span<double> values, const double* factors) {
  for (Index i = 0, count = std::ssize(values); i < count; i += kLanes) {
    const V x = loadUpTo(D(), &values[i], count - i);
    storeUpTo(D(), hn::IfThenElse(x < zero(), x * loadUpTo(D(), factors + i, count - i), x), &values[i], count - i);
  }
}

const ElementKernels* elementTable() {
  static constexpr ElementKernels kTable{.widen = widen,
                                         .narrow = narrow,
                                         .combine = combine,
                                         .roundToWhole = roundToWhole,
                                         .scaleNegatives = scaleNegatives};
  return &kTable;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(elementTable);
const ElementKernels& elementKernels() { return *HWY_DYNAMIC_DISPATCH(elementTable)(); }

}  // namespace goldref::simd
#endif
