// The inner loops of datapaths.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/datapaths.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/blocks-inl.h"
#include "numeric/simd/datapath_kernels.h"
#include "numeric/simd/numbers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

using enum FloatRounding::Mode;

HWY_INLINE V powerOfTwo(int exponent) {
  return fromBits(splatBits(static_cast<std::uint64_t>(1023 + exponent) << 52U));
}

// The largest double that is at most the magnitude.
HWY_INLINE V truncated(Number<2> magnitude) {
  return fromBits(bitsOf(magnitude.high) + hn::VecFromMask(DBits(), hn::RebindMask(DBits(), magnitude.low < zero())));
}

HWY_INLINE V roundedToDouble(Number<2> magnitude, FloatRounding::Mode mode) {
  if (mode == NearestEven) return magnitude.high;
  if (mode == TowardZero) return truncated(magnitude);
  const V step = magnitude.low + magnitude.low;
  const Mask fellFromTie = (step > zero()) & ((magnitude.high + step) - magnitude.high == step);
  return magnitude.high + hn::IfThenElseZero(fellFromTie, step);
}

HWY_INLINE V roundedToNarrower(Number<2> magnitude, const FloatRounding& rounding) {
  const FloatFormat& format = rounding.format;
  // Rounding to odd keeps an inexact value off every number and midpoint of the format.
  const V odd =
      hn::IfThenElse(isZero(magnitude.low), magnitude.high, fromBits(bitsOf(truncated(magnitude)) | splatBits(1)));
  const V overflow = powerOfTwo(format.bias + 1);
  const V x = hn::Min(odd, overflow);
  const V step = hn::Max(hn::And(x, infinity()), powerOfTwo(1 - format.bias)) * powerOfTwo(-format.mantissaBits);
  const V anchor = step * splat(0x1p52);  // whose last place is the step
  V rounded = (x + anchor) - anchor;
  if (rounding.mode == TowardZero) {
    rounded -= hn::IfThenElseZero(rounded > x, step);
    return hn::Min(rounded, overflow - powerOfTwo(format.bias - format.mantissaBits));
  }
  if (rounding.mode == NearestAway) rounded += hn::IfThenElseZero((x - rounded) * splat(2) == step, step);
  return hn::IfThenElse(rounded < overflow, rounded, infinity());
}

// The true sum is high + low, give or take `dropped`.
struct CompensatedSum {
  HWY_INLINE void add(V term) {
    const Number<2> next = exactSum(high, term);
    high = next.high;
    addSmall(next.low);
  }

  HWY_INLINE void addSmall(V term) {
    const Number<2> next = exactSum(low, term);
    low = next.high;
    dropped += hn::Abs(next.low);
  }

  V high;
  V low = zero();
  V dropped = zero();
};

// Once the sum is normalised, rounding needs only the sign of its low part and, into a double, how that compares with
// half a unit. What was dropped changes neither if it is below 2^-22 of the low part, and that is no nearer to half.
template <bool Wide>
Index addAndRoundAs(const Terms& terms, const FloatRounding& given, double* sums, Index* undecided) {
  const FloatRounding rounding = given;
  const bool intoDouble = rounding.format == formatOf(DType::Float64);
  const V smallestKept = rounding.flushes ? powerOfTwo(1 - rounding.format.bias) : zero();
  Index found = 0;
  for (Index j = 0; j < terms.columns; j += kLanes) {
    const V start = load(sums + j);
    CompensatedSum sum{start};
    for (Index k = 0; k < terms.depth; ++k) {
      const V a = splat(terms.a[k]);
      const V b = load(terms.b + k * terms.pitch + j);
      sum.add(a * b);
      if constexpr (Wide) {
        sum.addSmall(exactProduct(a, b).low);
        const Mask underflows = (hn::Abs(a * b) < splat(0x1p-900)) & ~isZero(a) & ~isZero(b);
        sum.dropped += hn::IfThenElseZero(underflows, infinity());
      }
    }
    const Number<2> total = normalized(sum.high, sum.low);
    const Number<2> magnitude = magnitudeOf(total);
    V rounded = intoDouble ? roundedToDouble(magnitude, rounding.mode) : roundedToNarrower(magnitude, rounding);
    rounded = hn::CopySign(hn::IfThenZeroElse(rounded < smallestKept, rounded), total.high);

    const Mask isOffTies = total.high + total.low * splat(1 + 0x1p-20) == total.high;
    Mask decided = isZero(sum.dropped) | ((sum.dropped < hn::Abs(total.low) * splat(0x1p-22)) & isOffTies);
    decided = Wide ? decided & isFinite(total.high) & isFinite(total.low) : decided | ~isFinite(sum.high);
    store(hn::IfThenElse(decided, hn::IfThenElse(isFinite(sum.high), rounded, sum.high), start), sums + j);
    if (HWY_LIKELY(all(decided))) continue;
    std::array<std::uint8_t, 8> flags{};
    hn::StoreMaskBits(D(), decided, flags.data());
    for (Index lane = 0; lane < std::min(kLanes, terms.columns - j); ++lane) {
      if ((flags[0] >> lane & 1U) == 0) undecided[found++] = j + lane;
    }
  }
  return found;
}

Index addAndRound(const Terms& terms, const FloatRounding& rounding, double* sums, Index* undecided) {
  return (terms.areWide ? addAndRoundAs<true> : addAndRoundAs<false>)(terms, rounding, sums, undecided);
}

void addWholes(const Terms& terms, double limit, WholeSums& sums) {
  for (Index j = 0; j < terms.columns; j += kLanes) {
    V exact = load(&sums.exact[j]);
    V lowest = load(&sums.lowest[j]);
    V highest = load(&sums.highest[j]);
    V saturated = load(&sums.saturated[j]);
    for (Index k = 0; k < terms.depth; ++k) {
      const V term = splat(terms.a[k]) * load(terms.b + k * terms.pitch + j);
      exact += term;
      lowest = hn::Min(lowest, exact);
      highest = hn::Max(highest, exact);
      saturated = hn::Clamp(saturated + term, splat(-limit), splat(limit - 1));
    }
    store(exact, &sums.exact[j]);
    store(lowest, &sums.lowest[j]);
    store(highest, &sums.highest[j]);
    store(saturated, &sums.saturated[j]);
  }
}

using Floats = hn::ScalableTag<float>;
using F = hn::Vec<Floats>;
constexpr Index kFloatLanes = hn::MaxLanes(Floats());
constexpr int kPanelVectors = 3;
constexpr Index kPanelWidth = kPanelVectors * kFloatLanes;

HWY_INLINE void storeAsFloats(V values, float* to) {
  if constexpr (kDemotesAsIeee) return hn::StoreU(hn::DemoteTo(DFloat(), values), DFloat(), to);
  storeEncoded<DType::Float32>(withSignOf<DType::Float32>(values, encodeMagnitude<DType::Float32>(hn::Abs(values))), to,
                               kLanes);
}

void packBlock(const Block& block, float* panels) {
  std::array<double, kChunk> unusedSquares{};
  visitDType<DTypeSet::range(DType::Float16, DType::Float32)>(block.origin.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    readBlock<T>(block, {unusedSquares.data(), nullptr},
                 [panels, depth = block.depthRange.count](Index j, Range rows, const auto& read) HWY_ATTR {
                   float* const packed = panels + (j - j % kPanelWidth) * depth + j % kPanelWidth;
                   for (Index k = rows.begin; k < rows.end(); ++k) storeAsFloats(read(k), packed + k * kPanelWidth);
                 });
  });
}

// The anchor's last place is that of a float16 of the product's size, so the fused addition rounds the exact product.
// Rounding the sum to 24 bits first is harmless, as 24 >= 2 * 11 + 2, and Veltkamp's split then keeps 11 bits, with
// ties to even. A subnormal sum is exact, and no sum that starts at +0 becomes -0.
[[maybe_unused]] HWY_INLINE F halfStep(float a, F b, F sum) {
  const Floats d;
  const hn::RebindToSigned<Floats> bits;
  const F scaled = hn::Set(d, a);
  const F size = scaled * (b * hn::Set(d, 0x1p13F));
  const auto normalAnchor = (hn::BitCast(bits, size) & hn::Set(bits, 0x7f800000)) | hn::Set(bits, 0x00400000);
  const F anchor = hn::BitCast(d, hn::Max(normalAnchor, hn::BitCast(bits, hn::Set(d, 0x1.8p-1F * kHalfScale))));
  const F wide = sum + (hn::MulAdd(scaled, b, anchor) - anchor);
  const F spread = wide * hn::Set(d, 0x1p13F + 1);
  return spread + (wide - spread);
}

template <SequentialStep Step>
HWY_INLINE F stepped(float a, F b, F sum) {
  if constexpr (Step == SequentialStep::Half) return halfStep(a, b, sum);
  const F factor = hn::Set(Floats(), a);
  return Step == SequentialStep::Fused ? hn::MulAdd(factor, b, sum) : sum + factor * b;
}

template <SequentialStep Step, int Rows, int Vectors>
HWY_NOINLINE void addPanel(const SequentialTile& tile, Index row, Index column, float* sums) {
  constexpr Index kStepsPerPrefetch = 16;
  const Floats d;
  const float* const strip = tile.strip + row * kStripPitch;
  const float* const panel = tile.panels + column * tile.depth;
  const auto placeOf = [&](int t) { return sums + (row + t / Vectors) * kChunk + column + t % Vectors * kFloatLanes; };
  std::array<F, std::size_t{Rows} * Vectors> held;
#pragma GCC unroll 32
  for (int t = 0; t < Rows * Vectors; ++t) held[t] = tile.startsAtZero ? hn::Zero(d) : hn::LoadU(d, placeOf(t));
  for (const Range steps : chunksOf({0, tile.depth}, column == 0 ? kStepsPerPrefetch : tile.depth)) {
    if (column == 0) tile.upcoming.fetch({row, Rows}, steps.end() - 1);
    for (Index k = steps.begin; k < steps.end(); ++k) {
      std::array<F, Vectors> b;
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) b[j] = hn::LoadU(d, panel + k * kPanelWidth + j * kFloatLanes);
#pragma GCC unroll 32
      for (int t = 0; t < Rows * Vectors; ++t)
        held[t] = stepped<Step>(strip[t / Vectors * kStripPitch + k], b[t % Vectors], held[t]);
    }
  }
#pragma GCC unroll 32
  for (int t = 0; t < Rows * Vectors; ++t) hn::StoreU(held[t], d, placeOf(t));
}

template <SequentialStep Step, int Rows>
void addRows(const SequentialTile& tile, Index row, float* sums) {
  static constexpr std::array kByVectors{addPanel<Step, Rows, 1>, addPanel<Step, Rows, 2>, addPanel<Step, Rows, 3>};
  for (; row + Rows <= tile.rows; row += Rows) {
    for (Index j = 0; j < tile.columns; j += kPanelWidth)
      kByVectors[(std::min(kPanelWidth, tile.columns - j) - 1) / kFloatLanes](tile, row, j, sums);
  }
  if constexpr (Rows > 1) addRows<Step, 1>(tile, row, sums);
}

void addSequentially(SequentialStep step, const SequentialTile& tile, float* sums) {
  using enum SequentialStep;
  constexpr int kRows = kLanes == 8 || HWY_ARCH_ARM_A64 ? 8 : 4;  // as many as the registers hold
  if (step == Rounded) return addRows<Rounded, kRows>(tile, 0, sums);
  if constexpr (HWY_NATIVE_FMA) (step == Fused ? addRows<Fused, kRows> : addRows<Half, 4>)(tile, 0, sums);
}

const DatapathKernels* datapathTable() {
  static constexpr DatapathKernels kTable{.addAndRound = addAndRound,
                                          .addWholes = addWholes,
                                          .panelWidth = kPanelWidth,
                                          .hasFma = HWY_NATIVE_FMA,
                                          .packBlock = packBlock,
                                          .addSequentially = addSequentially};
  return &kTable;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(datapathTable);
const DatapathKernels& datapathKernels() { return *HWY_DYNAMIC_DISPATCH(datapathTable)(); }

}  // namespace goldref::simd
#endif
