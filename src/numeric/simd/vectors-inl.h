// Vectors of doubles, and their conversion from and to the float types. Included once per SIMD target.
#if defined(GOLDREF_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GOLDREF_VECTORS_INL_H
#undef GOLDREF_VECTORS_INL_H
#else
#define GOLDREF_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "numeric/formats.h"
#include "numeric/simd/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<double>;
using DBits = hn::RebindToUnsigned<D>;
using DFloat = hn::Rebind<float, D>;
using V = hn::Vec<D>;
using Bits = hn::Vec<DBits>;
using Mask = hn::Mask<D>;

inline constexpr Index kLanes = hn::MaxLanes(D());
static_assert(kLanes <= kMaxLanes);

// Highway's portable targets clamp where IEEE 754 overflows.
inline constexpr bool kDemotesAsIeee = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

HWY_INLINE V splat(double value) { return hn::Set(D(), value); }
HWY_INLINE V zero() { return hn::Zero(D()); }
HWY_INLINE V infinity() { return splat(HUGE_VAL); }
HWY_INLINE Bits splatBits(std::uint64_t value) { return hn::Set(DBits(), value); }
HWY_INLINE Bits bitsOf(V v) { return hn::BitCast(DBits(), v); }
HWY_INLINE V fromBits(Bits bits) { return hn::BitCast(D(), bits); }
HWY_INLINE V load(const double* from) { return hn::LoadU(D(), from); }
HWY_INLINE void store(V v, double* to) { hn::StoreU(v, D(), to); }
HWY_INLINE bool all(Mask mask) { return hn::AllTrue(D(), mask); }
HWY_INLINE Mask isZero(V v) { return v == zero(); }
HWY_INLINE Mask isFinite(V v) { return hn::Abs(v) < infinity(); }
HWY_INLINE Mask hasSignBit(V v) { return hn::CopySign(splat(1), v) < zero(); }
HWY_INLINE Mask operator&(Mask a, Mask b) { return hn::And(a, b); }
HWY_INLINE Mask operator|(Mask a, Mask b) { return hn::Or(a, b); }
HWY_INLINE Mask operator~(Mask a) { return hn::Not(a); }

// Stores the first `count` lanes, or all of them if there are no more.
template <class Tag>
HWY_INLINE void storeUpTo(Tag tag, hn::Vec<Tag> v, void* to, Index count) {
  using Lane = hn::TFromD<Tag>;
  if (HWY_LIKELY(count >= static_cast<Index>(hn::MaxLanes(tag)))) return hn::StoreU(v, tag, static_cast<Lane*>(to));
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT || sizeof(Lane) < 4) {
    std::array<Lane, hn::MaxLanes(Tag())> lanes;
    hn::StoreU(v, tag, lanes.data());
    std::memcpy(to, lanes.data(), count * sizeof(Lane));
  } else {
    hn::BlendedStore(v, hn::FirstN(tag, count), tag, static_cast<Lane*>(to));
  }
}

// Loads `count` lanes, or all of them if there are no more. The others are zero.
template <class Tag>
HWY_INLINE hn::Vec<Tag> loadUpTo(Tag tag, const hn::TFromD<Tag>* from, Index count) {
  if (HWY_LIKELY(count >= static_cast<Index>(hn::MaxLanes(tag)))) return hn::LoadU(tag, from);
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT || sizeof(*from) < 4) {
    std::array<hn::TFromD<Tag>, hn::MaxLanes(Tag())> lanes{};
    std::memcpy(lanes.data(), from, count * sizeof(*from));
    return hn::LoadU(tag, lanes.data());
  } else {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  }
}

template <DType T>
using BitsOf = hwy::UnsignedFromSize<sizeof(Storage<T>)>;

template <DType T>
HWY_INLINE V loadWidened(const Storage<T>* from, Index count = kLanes) {
  if constexpr (T == DType::Float64) {
    return loadUpTo(D(), from, count);
  } else if constexpr (T == DType::Float32) {
    return hn::PromoteTo(D(), loadUpTo(DFloat(), from, count));
  } else {
    const hn::RebindToUnsigned<DFloat> d32;
    const auto bits = hn::PromoteTo(d32, loadUpTo(hn::Rebind<std::uint16_t, D>(), &from->bits, count));
    if constexpr (T == DType::BFloat16) return hn::PromoteTo(D(), hn::BitCast(DFloat(), hn::ShiftLeft<16>(bits)));
    // In a float32's fields, a finite float16 is 2^112 too small.
    const auto magnitude = hn::ShiftLeft<13>(bits & hn::Set(d32, 0x7fff));
    const auto special = hn::IfThenElseZero(magnitude > hn::Set(d32, 0x0f7fffff), hn::Set(d32, 0x7f800000));
    const auto sign = hn::ShiftLeft<16>(bits & hn::Set(d32, 0x8000));
    return hn::PromoteTo(D(), hn::BitCast(DFloat(), magnitude | special | sign)) * splat(0x1p112);
  }
}

// The encoding of a magnitude, rounded to nearest-even.
template <DType T>
HWY_INLINE Bits encodeMagnitude(V magnitude) {
  if constexpr (T == DType::Float64) {
    return bitsOf(magnitude);
  } else {
    constexpr FloatFormat kFormat = formatOf(T);
    constexpr int kDropped = 52 - kFormat.mantissaBits;
    constexpr std::uint64_t kLowestExponent = 1023 + 1 - kFormat.bias;
    const V overflow = fromBits(splatBits(std::uint64_t{1023 + 1 + kFormat.bias} << 52U));
    const V bounded = hn::Min(magnitude, overflow);
    const Bits exponent = hn::ShiftRight<52>(bitsOf(hn::Max(bounded, fromBits(splatBits(kLowestExponent << 52U)))));
    // The last place of `anchor` is that of T at this exponent, so the addition rounds and counts the steps.
    const V anchor = fromBits(hn::ShiftLeft<52>(exponent + splatBits(kDropped)));
    const Bits steps = bitsOf(bounded + anchor) - bitsOf(anchor);
    return hn::ShiftLeft<kFormat.mantissaBits>(exponent - splatBits(kLowestExponent)) + steps;
  }
}

// Adds the sign of `value` to an encoded magnitude, or gives the one NaN that goldref computes.
template <DType T>
HWY_INLINE Bits withSignOf(V value, Bits magnitude) {
  constexpr FloatFormat kFormat = formatOf(T);
  const Bits sign = hn::ShiftLeft<kFormat.exponentBits + kFormat.mantissaBits>(hn::ShiftRight<63>(bitsOf(value)));
  return hn::IfThenElse(hn::RebindMask(DBits(), hn::IsNaN(value)), splatBits(kFormat.quietNan()), magnitude | sign);
}

template <DType T>
HWY_INLINE void storeEncoded(Bits codes, Storage<T>* to, Index count) {
  const hn::Rebind<BitsOf<T>, D> narrow;
  if constexpr (T == DType::Float64) {
    storeUpTo(narrow, codes, to, count);
  } else {
    storeUpTo(narrow, hn::TruncateTo(narrow, codes), to, count);
  }
}

}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
