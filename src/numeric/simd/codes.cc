// The loops that read and write the integer codes of quantized tensors.
#include "numeric/simd/integer_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/codes.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

// The float32 around this even number are the whole numbers, and hold their distance from it in their lowest bits. So
// adding it rounds to even. Past 2^22, where every type saturates, the result is only near.
constexpr float kAnchor = 0x1.8p23F;

// Reads and writes an integer type that is stored as the unsigned Code.
template <class Code>
class Codec {
 public:
  explicit Codec(DType dtype) {
    const bool isFull = dtype == DType::UInt8 || dtype == DType::Int8 || sizeof(Code) > 1;
    const int values = 1 << (isFull ? 8 * static_cast<int>(sizeof(Code)) : bitWidth(dtype));
    const int signBit = kAllSignedTypes.contains(dtype) ? values / 2 : 0;
    lowest_ = splatSingle(kAnchor - static_cast<float>(signBit));
    highest_ = splatSingle(kAnchor + static_cast<float>(values - signBit - 1));
    signBit_ = splatWord(signBit);
    mask_ = splatWord(values - 1);
  }

  HWY_INLINE Singles load(const void* codes, Index i, Index count) const {
    const Words bits = hn::PromoteTo(DWords(), loadUpTo(Tag(), static_cast<const Code*>(codes) + i, count));
    return hn::ConvertTo(DSingles(), hn::Xor(bits, signBit_) - signBit_);
  }

  // Whole numbers plus kAnchor become the nearest that the type has.
  HWY_INLINE void store(Singles anchored, void* codes, Index i, Index count) const {
    const Words words = hn::BitCast(DWords(), hn::Min(hn::Max(anchored, lowest_), highest_)) & mask_;
    storeUpTo(Tag(), hn::TruncateTo(Tag(), hn::BitCast(hn::RebindToUnsigned<DWords>(), words)),
              static_cast<Code*>(codes) + i, count);
  }

 private:
  using Tag = hn::Rebind<Code, DWords>;

  Singles lowest_;
  Singles highest_;
  Words signBit_;
  Words mask_;
};

// Calls step(first, lanes) on vectors that cover `count`. The last may overlap the one before it.
template <class Step>
HWY_INLINE void forEachVector(Index count, const Step& step) {
  if (count < kWordLanes) return step(0, count);
  for (Index i = 0; i + kWordLanes < count; i += kWordLanes) step(i, kWordLanes);
  step(count - kWordLanes, kWordLanes);
}

// Rounds estimate(first, lanes) into 8-bit integers, and lists those that an error of `slack` could change. Without
// slack they are exact, even at a tie.
template <class Estimate>
HWY_INLINE Index roundEstimates(const Estimate& estimate, float slack, float zeroPoint, const Sink& out,
                                Index* undecided) {
  const Codec<std::uint8_t> codec(out.dtype);
  const Singles anchor = splatSingle(kAnchor);
  // As integers, sizes keep their order, and NaN is the greatest.
  const auto distanceOf = [anchor](Singles x)
                              HWY_ATTR { return hn::BitCast(DWords(), hn::Abs(x - (x + anchor - anchor))); };
  const std::int32_t safeDistance = slack < 0.5F ? std::bit_cast<std::int32_t>(0.5F - slack) : 0;
  void* const codes = out.data;
  Words farthest = hn::Zero(DWords());
  forEachVector(out.count, [&](Index i, Index lanes) HWY_ATTR __attribute__((always_inline)) {
    const Singles value = estimate(i, lanes);
    farthest = hn::Max(farthest, distanceOf(value));
    codec.store(value + anchor + splatSingle(zeroPoint), codes, i, lanes);
  });
  if (HWY_LIKELY(hn::AllTrue(DWords(), farthest < splatWord(safeDistance)) || slack == 0)) return 0;

  Index found = 0;
  for (const Range some : chunksOf({0, out.count}, kWordLanes)) {
    const Words distance = distanceOf(estimate(some.begin, some.count));
    if (hn::AllTrue(DWords(), distance < splatWord(safeDistance))) continue;
    std::array<std::int32_t, kWordLanes> distances;
    storeWords(distance, distances.data());
    for (Index lane = 0; lane < some.count; ++lane) {
      undecided[found] = some.begin + lane;
      found += distances[lane] < safeDistance ? 0 : 1;
    }
  }
  return found;
}

// With the factors' errors and three roundings, the estimate is right to 8 parts in 2^24. That is 2^-13 up to 256, from
// where on every result saturates.
Index requantize(const std::uint32_t* sums, const Requantization& how, const Sink& out, Index* undecided) {
  const auto estimate = [sums, how](Index i, Index) HWY_ATTR {
    const Singles factor = splatSingle(how.rowFactor) * hn::LoadU(DSingles(), how.columnFactors + i);
    return hn::ConvertTo(DSingles(), loadWords(sums + i) + splatWord(how.offset)) * factor;
  };
  return roundEstimates(estimate, 0x1p-13F, how.zeroPoint, out, undecided);
}

// With its factor's error and two roundings, each term is right to 4 parts in 2^24. A term of a sum is at most 255
// times its factor, and a product saturates from 256 on.
Index combineCodes(const void* a, const void* b, const CodePair& how, const Sink& out, Index* undecided) {
  const Codec<std::uint8_t> codec(out.dtype);
  const auto estimate = [=](Index i, Index lanes) HWY_ATTR {
    const Singles left = codec.load(a, i, lanes) - splatSingle(how.aZeroPoint);
    const Singles right = codec.load(b, i, lanes) - splatSingle(how.bZeroPoint);
    return left * (right * splatSingle(how.productFactor) + splatSingle(how.aFactor)) +
           right * splatSingle(how.bFactor);
  };
  const float slack = how.isExact ? 0 : 0x1p-14F * (1.5F + std::abs(how.aFactor) + std::abs(how.bFactor));
  return roundEstimates(estimate, slack, how.zeroPoint, out, undecided);
}

template <class Code>
bool saturateTo(const float* quotients, const Source& zeroPoints, const Sink& out) {
  const Codec<Code> codec(out.dtype);
  const auto* const offsets = static_cast<const float*>(zeroPoints.data);
  const Singles firstOffset = splatSingle(*offsets);
  const bool offsetsVary = !zeroPoints.isUniform();
  void* const codes = out.data;
  auto anyNan = hn::IsNaN(firstOffset);
  forEachVector(out.count, [&](Index i, Index lanes) HWY_ATTR __attribute__((always_inline)) {
    const Singles quotient = loadUpTo(DSingles(), quotients + i, lanes);
    const auto isNan = hn::IsNaN(quotient);
    anyNan = hn::Or(anyNan, isNan);
    const Singles offset = offsetsVary ? loadUpTo(DSingles(), offsets + i, lanes) : firstOffset;
    codec.store(hn::IfThenZeroElse(isNan, quotient) + splatSingle(kAnchor) + offset, codes, i, lanes);
  });
  return !hn::AllFalse(DSingles(), anyNan);
}

bool saturate(const float* quotients, const Source& zeroPoints, const Sink& out) {
  return (bytesOf(out.dtype) == 1 ? saturateTo<std::uint8_t> : saturateTo<std::uint16_t>)(quotients, zeroPoints, out);
}

template <class Code>
void singlesOf(const Source& codes, Index count, float* out) {
  const Codec<Code> codec(codes.dtype);
  forEachVector(count, [&, from = codes.data](Index i, Index lanes)
                           HWY_ATTR { storeUpTo(DSingles(), codec.load(from, i, lanes), out + i, lanes); });
}

void toSingles(const Source& codes, Index count, float* out) {
  (bytesOf(codes.dtype) == 1 ? singlesOf<std::uint8_t> : singlesOf<std::uint16_t>)(codes, count, out);
}

const CodeKernels* codeTable() {
  static constexpr CodeKernels kTable{
      .requantize = requantize, .combineCodes = combineCodes, .saturate = saturate, .toSingles = toSingles};
  return &kTable;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(codeTable);
const CodeKernels& codeKernels() { return *HWY_DYNAMIC_DISPATCH(codeTable)(); }

}  // namespace goldref::simd
#endif
