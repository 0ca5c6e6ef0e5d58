// Vectors of 32-bit integers and floats. Included once per SIMD target.
#if defined(GOLDREF_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GOLDREF_WORDS_INL_H
#undef GOLDREF_WORDS_INL_H
#else
#define GOLDREF_WORDS_INL_H
#endif

#include "numeric/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {

using DWords = hn::ScalableTag<std::int32_t>;
using DSingles = hn::Rebind<float, DWords>;
using Words = hn::Vec<DWords>;
using Singles = hn::Vec<DSingles>;

inline constexpr Index kWordLanes = hn::MaxLanes(DWords());

HWY_INLINE Words splatWord(std::uint32_t word) { return hn::Set(DWords(), static_cast<std::int32_t>(word)); }
HWY_INLINE Singles splatSingle(float value) { return hn::Set(DSingles(), value); }
HWY_INLINE Words loadWords(const void* from) { return hn::LoadU(DWords(), static_cast<const std::int32_t*>(from)); }
HWY_INLINE void storeWords(Words words, void* to) { hn::StoreU(words, DWords(), static_cast<std::int32_t*>(to)); }

}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
