// The inner loops of matrix products.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/products.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/balls-inl.h"
#include "numeric/simd/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

// A tile of sums, with a row of B and one element of A, fills the registers.
constexpr int kPanelVectors = 3;
constexpr int kStripHeight = kLanes == 8 || HWY_ARCH_ARM_A64 ? 8 : 4;
constexpr Index kPanelWidth = kPanelVectors * kLanes;

void packBlock(const Block& block, double* panels, Profile profile) {
  visitDType<kFloatTypes>(block.origin.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    readBlock<T>(block, profile,
                 [panels, depth = block.depthRange.count](Index j, Range rows, const auto& read) HWY_ATTR {
                   double* const packed = panels + (j - j % kPanelWidth) * depth + j % kPanelWidth;
                   for (Index k = rows.begin; k < rows.end(); ++k) store(read(k), packed + k * kPanelWidth);
                 });
  });
}

void multiplyRow(const double* row, const Block& block, double* sums, Profile profile) {
  visitDType<DTypeSet::range(DType::Float16, DType::Float32)>(block.origin.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    readBlock<T>(block, profile,
                 [row, sums, before = block.depthRange.begin](Index j, Range rows, const auto& read) HWY_ATTR {
                   V sum = splat(kNoProductYet);
                   for (Index k = rows.begin; k < rows.end(); ++k) sum = hn::MulAdd(splat(row[k]), read(k), sum);
                   store(before + rows.begin == 0 ? sum : sum + load(sums + j), sums + j);
                 });
  });
}

void profileStrip(double* strip, Index rows, Index depth, Profile profile) {
  for (Index i = 0; i < rows; ++i) {
    double* const row = strip + i * kStripPitch;
    store(zero(), row + depth);
    V squares = zero();
    for (Index k = 0; k < depth; k += kLanes) squares = hn::MulAdd(load(row + k), load(row + k), squares);
    profile.squares[i] += hn::GetLane(hn::SumOfLanes(D(), squares));
    if (profile.quanta == nullptr) continue;
    V quanta = splat(profile.quanta[i]);
    for (Index k = 0; k < depth; k += kLanes) quanta = hn::Min(quanta, quantumOf(load(row + k)));
    profile.quanta[i] = hn::GetLane(hn::MinOfLanes(D(), quanta));
  }
}

template <int Rows, int Vectors>
HWY_NOINLINE void multiplyNarrowPanel(const Tile& tile, Index row, Index column, double* sums) {
  constexpr Index kStepsPerPrefetch = 16;
  const double* const strip = tile.strip + row * kStripPitch;
  const double* const panel = tile.panels + column * tile.depth;
  std::array<V, std::size_t{Rows} * Vectors> partial;
  for (V& sum : partial) sum = splat(kNoProductYet);
  for (const Range steps : chunksOf({0, tile.depth}, column == 0 ? kStepsPerPrefetch : tile.depth)) {
    if (column == 0) tile.upcoming.fetch({row, Rows}, steps.end() - 1);
    for (Index k = steps.begin; k < steps.end(); ++k) {
      std::array<V, Vectors> b;
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) b[j] = load(panel + k * kPanelWidth + j * kLanes);
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        const V a = splat(strip[i * kStripPitch + k]);
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) partial[i * Vectors + j] = hn::MulAdd(a, b[j], partial[i * Vectors + j]);
      }
    }
  }
  const bool isFirst = tile.isFirst;
#pragma GCC unroll 32
  for (int t = 0; t < Rows * Vectors; ++t) {
    double* const sum = sums + (row + t / Vectors) * kChunk + column + t % Vectors * kLanes;
    store(isFirst ? partial[t] : partial[t] + load(sum), sum);
  }
}

template <int Rows>
void multiplyNarrowRows(const Tile& tile, Index row, double* sums) {
  static constexpr std::array kByVectors{multiplyNarrowPanel<Rows, 1>, multiplyNarrowPanel<Rows, 2>,
                                         multiplyNarrowPanel<Rows, 3>};
  for (; row + Rows <= tile.rows; row += Rows) {
    for (Index j = 0; j < tile.columns; j += kPanelWidth) {
      kByVectors[(std::min(kPanelWidth, tile.columns - j) - 1) / kLanes](tile, row, j, sums);
    }
  }
  if constexpr (Rows > 1) multiplyNarrowRows<Rows / 2>(tile, row, sums);
}

void multiplyNarrow(const Tile& tile, double* sums) { multiplyNarrowRows<kStripHeight>(tile, 0, sums); }

// Ogita, Rump and Oishi's Dot2: what each product and each addition drops is collected in a second sum.
void multiplyWide(const Tile& tile, double* sums) {
  for (Index j = 0; j < tile.columns; j += kLanes) {
    const double* const column = tile.panels + (j - j % kPanelWidth) * tile.depth + j % kPanelWidth;
    for (Index i = 0; i < tile.rows; ++i) {
      double* const planes = sums + i * 3 * kChunk + j;
      V sum = tile.isFirst ? zero() : load(planes);
      V correction = tile.isFirst ? zero() : load(planes + kChunk);
      V dropped = tile.isFirst ? zero() : load(planes + 2 * kChunk);
      for (Index k = 0; k < tile.depth; ++k) {
        const Number<2> product = exactProduct(splat(tile.strip[i * kStripPitch + k]), load(column + k * kPanelWidth));
        const Number<2> next = exactSum(sum, product.high);
        const V lost = next.low + product.low;
        sum = next.high;
        correction += lost;
        dropped += hn::Abs(lost);
      }
      store(sum, planes);
      store(correction, planes + kChunk);
      store(dropped, planes + 2 * kChunk);
    }
  }
}

// Halving the encoding halves the exponent, and follows a tangent of the square root, which is at most 7% above it.
HWY_INLINE V rootFromAbove(V x) { return fromBits(hn::ShiftRight<1>(bitsOf(x) + bitsOf(splat(1)))); }

// The products are exact, and no path has more than n = depth + blocks additions, so the error is at most
// gamma(n) sum|a b| <= gamma(n) |a| |b| by Cauchy-Schwarz. The norms and gamma(n) / (n u) are right to 2^-12 for any
// depth below 2^40, which the factor 1 + 2^-10 covers. There is no error at all if every product is zero, if the sum is
// not finite (its terms cannot overflow), or if every partial sum is a multiple of the quanta's product below 2^53 of
// it.
void encloseNarrow(const double* sums, Profile row, Profile columns, Index blocks, Index depth, Balls<1>& out) {
  const V untouched = splat(static_cast<double>(blocks) * kNoProductYet);
  const V gamma = splat(static_cast<double>(depth + blocks) * 0x1p-53 * (1 + 0x1p-10));
  const V rowNorm = rootFromAbove(splat(*row.squares));
  const bool hasQuanta = row.quanta != nullptr;
  const V rowRange = splat(hasQuanta ? *row.quanta * 0x1p52 : 0);
  for (Index j = 0, count = out.count; j < count; j += kLanes) {
    const V sum = load(sums + j);
    const V reach = rowNorm * rootFromAbove(load(columns.squares + j));
    Mask exact = (sum == untouched) | ~isFinite(sum);
    if (hasQuanta) exact = exact | (reach < rowRange * load(columns.quanta + j));
    store(hn::IfThenZeroElse(hn::Abs(sum) < splat(0x1p-500), sum), &out.mid[0][j]);
    store(hn::IfThenZeroElse(exact, reach * gamma), &out.radius[j]);
  }
}

// Only the corrections are rounded: each once when it is formed, and then in a sum of n terms, so the error is at most
// gamma(n + 1) of their magnitudes. A product whose last bit lies below the doubles' range loses up to 2^-1072 more.
void encloseWide(const double* sums, Profile row, Profile columns, Index blocks, Index depth, Balls<2>& out) {
  const auto terms = static_cast<double>(depth * blocks + 1);
  for (Index j = 0; j < out.count; j += kLanes) {
    const V dropped = load(sums + 2 * kChunk + j);
    const Mask underflows = splat(*row.quanta) * load(columns.quanta + j) < splat(kSmall);
    Ball<2> ball{normalized(load(sums + j), load(sums + kChunk + j)), dropped * splat(terms * 0x1p-52)};
    ball.radius += hn::IfThenElseZero(underflows, splat(terms * kUnderflow));
    ball.radius = hn::IfThenElse(isBounded(ball), ball.radius, infinity());
    store(ball, out, j);
  }
}

const ProductKernels* productTable() {
  static constexpr ProductKernels kTable{.lanes = kLanes,
                                         .panelWidth = kPanelWidth,
                                         .stripHeight = kStripHeight,
                                         .packBlock = packBlock,
                                         .multiplyRow = multiplyRow,
                                         .profileStrip = profileStrip,
                                         .multiplyNarrow = multiplyNarrow,
                                         .multiplyWide = multiplyWide,
                                         .encloseNarrow = encloseNarrow,
                                         .encloseWide = encloseWide};
  return &kTable;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(productTable);
const ProductKernels& productKernels() { return *HWY_DYNAMIC_DISPATCH(productTable)(); }

}  // namespace goldref::simd
#endif
