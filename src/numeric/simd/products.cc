// The inner loops of matrix products.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/products.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/balls-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

// A tile of sums, with a row of B and one element of A, fills the registers.
constexpr int kPanelVectors = 3;
constexpr int kStripHeight = kLanes == 8 || HWY_ARCH_ARM_A64 ? 8 : 4;
constexpr Index kPanelWidth = kPanelVectors * kLanes;

// Each lane's lowest set bit, as a number; infinity for zero, which every power of two divides.
HWY_INLINE V quantumOf(V x) {
  const V magnitude = hn::Abs(x);
  const Bits bits = bitsOf(magnitude);
  const Mask isPowerOfTwo = hn::RebindMask(D(), hn::ShiftLeft<12>(bits) == splatBits(0));
  const V quantum = magnitude - hn::IfThenZeroElse(isPowerOfTwo, fromBits(bits & (bits - splatBits(1))));
  return hn::IfThenElse(magnitude > zero(), quantum, infinity());
}

// Reads one vector's worth of B's columns from any of its rows. Columns past the last repeat it.
template <DType T>
class ColumnGroup {
 public:
  ColumnGroup(const Positions& columns, Index first, Index end) {
    for (Index lane = 0; lane < kLanes; ++lane) offsets_[lane] = columns[std::min(first + lane, end - 1)];
    const auto [lowest, highest] = std::ranges::minmax(offsets_);
    consecutive_ = first + kLanes <= end && lowest == offsets_[0] && highest - lowest == kLanes - 1 &&
                   std::ranges::is_sorted(offsets_) && std::ranges::adjacent_find(offsets_) == offsets_.end();
    // A window that ends at or before some column's offset lies inside the tensor.
    window_ = std::min(lowest, columns[columns.size() - 1] + 1 - kWindow);
    inWindow_ = kCanPermute && window_ >= 0 && highest < window_ + kWindow;
  }

  // Calls visit(read), where read(row) gives the vector.
  template <class Visit>
  HWY_INLINE void withReader(const Visit& visit) const {
    using Row = const Storage<T>*;
    if (consecutive_) return visit([first = offsets_[0]](Row row) HWY_ATTR { return loadWidened<T>(row + first); });
    if constexpr (kCanPermute) {
      if (inWindow_) {
        const hn::ScalableTag<float> wide;
        std::array<std::int32_t, kWindow> lanes{};
        for (Index lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<std::int32_t>(offsets_[lane] - window_);
        const auto order = hn::SetTableIndices(wide, lanes.data());
        return visit([&, first = window_](Row row) HWY_ATTR {
          return hn::PromoteTo(D(), hn::LowerHalf(DFloat(), hn::TableLookupLanes(hn::LoadU(wide, row + first), order)));
        });
      }
    }
    visit([offsets = offsets_](Row row) HWY_ATTR {
      std::array<Storage<T>, kLanes> gathered;
      for (Index lane = 0; lane < kLanes; ++lane) gathered[lane] = row[offsets[lane]];
      return loadWidened<T>(gathered.data());
    });
  }

 private:
  // One permutation serves strides of 2, and the jump from one image row to the next.
  static constexpr bool kCanPermute = T == DType::Float32 && kLanes > 1;
  static constexpr Index kWindow = 2 * kLanes;

  std::array<Index, kLanes> offsets_{};
  Index window_;
  bool consecutive_;
  bool inWindow_;
};

template <DType T>
void packBlockOf(const Storage<T>* origin, const Positions& depths, Range depthRange, const Positions& columns,
                 Range columnRange, double* panels, Profile profile, bool isLast) {
  const Index depth = depthRange.count;
  std::array<const Storage<T>*, kMaxBlockDepth> rows;
  for (Index k = 0; k < depth; ++k) rows[k] = origin + depths[depthRange.begin + k];
  for (Index j = 0; j < columnRange.count; j += kLanes) {
    double* const packed = panels + (j - j % kPanelWidth) * depth + j % kPanelWidth;
    ColumnGroup<T>(columns, columnRange.begin + j, columnRange.end()).withReader([&](const auto& read) HWY_ATTR {
      V squares = load(profile.norms + j);
      for (Index k = 0; k < depth; ++k) {
        const V x = read(rows[k]);
        store(x, packed + k * kPanelWidth);
        squares = hn::MulAdd(x, x, squares);
      }
      store(isLast ? hn::Sqrt(squares) : squares, profile.norms + j);
    });
    if (profile.quanta == nullptr) continue;
    V quanta = load(profile.quanta + j);
    for (Index k = 0; k < depth; ++k) quanta = hn::Min(quanta, quantumOf(load(packed + k * kPanelWidth)));
    store(quanta, profile.quanta + j);
  }
}

void packBlock(const Source& origin, const Positions& depths, Range depthRange, const Positions& columns,
               Range columnRange, double* panels, Profile profile, bool isLast) {
  visitDType<kFloatTypes>(origin.dtype, [&]<DType T>(DTypeTag<T>) HWY_ATTR {
    packBlockOf<T>(&origin.at<Storage<T>>(0), depths, depthRange, columns, columnRange, panels, profile, isLast);
  });
}

void profileStrip(double* strip, Index rows, Index depth, Profile profile) {
  for (Index i = 0; i < rows; ++i) {
    double* const row = strip + i * kStripPitch;
    store(zero(), row + depth);
    V squares = zero();
    for (Index k = 0; k < depth; k += kLanes) squares = hn::MulAdd(load(row + k), load(row + k), squares);
    profile.norms[i] += hn::GetLane(hn::SumOfLanes(D(), squares));
    if (profile.quanta == nullptr) continue;
    V quanta = splat(profile.quanta[i]);
    for (Index k = 0; k < depth; k += kLanes) quanta = hn::Min(quanta, quantumOf(load(row + k)));
    profile.quanta[i] = hn::GetLane(hn::MinOfLanes(D(), quanta));
  }
}

template <int Rows, int Vectors>
HWY_NOINLINE void multiplyNarrowPanel(const double* strip, const double* panel, Index depth, bool isFirst,
                                      double* sums) {
  std::array<V, std::size_t{Rows} * Vectors> tile;
  for (V& sum : tile) sum = splat(kNoProductYet);
  for (Index k = 0; k < depth; ++k) {
    std::array<V, Vectors> b;
#pragma GCC unroll 4
    for (int j = 0; j < Vectors; ++j) b[j] = load(panel + k * kPanelWidth + j * kLanes);
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      const V a = splat(strip[i * kStripPitch + k]);
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) tile[i * Vectors + j] = hn::MulAdd(a, b[j], tile[i * Vectors + j]);
    }
  }
#pragma GCC unroll 32
  for (int t = 0; t < Rows * Vectors; ++t) {
    double* const sum = sums + t / Vectors * kChunk + t % Vectors * kLanes;
    store(isFirst ? tile[t] : tile[t] + load(sum), sum);
  }
}

template <int Rows>
void multiplyNarrowRows(const Tile& tile, Index row, double* sums) {
  static constexpr std::array kByVectors{multiplyNarrowPanel<Rows, 1>, multiplyNarrowPanel<Rows, 2>,
                                         multiplyNarrowPanel<Rows, 3>};
  for (; row + Rows <= tile.rows; row += Rows) {
    for (Index j = 0; j < tile.columns; j += kPanelWidth) {
      kByVectors[(std::min(kPanelWidth, tile.columns - j) - 1) / kLanes](tile.strip + row * kStripPitch,
                                                                         tile.panels + j * tile.depth, tile.depth,
                                                                         tile.isFirst, sums + row * kChunk + j);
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

// The products are exact, and no path has more than n = depth + blocks additions, so the error is at most
// gamma(n) sum|a b| <= gamma(n) |a| |b| by Cauchy-Schwarz. The norms and gamma(n) / (n u) are right to 2^-12 for any
// depth below 2^40, which the factor 1 + 2^-10 covers. There is no error at all if every product is zero, if the sum is
// not finite (its terms cannot overflow), or if every partial sum is a multiple of the quanta's product below 2^53 of
// it.
void encloseNarrow(const double* sums, Profile row, Profile columns, Index blocks, Index depth, Balls<1>& out) {
  const V untouched = splat(static_cast<double>(blocks) * kNoProductYet);
  const V gamma = splat(static_cast<double>(depth + blocks) * 0x1p-53 * (1 + 0x1p-10));
  const V rowNorm = splat(*row.norms);
  const bool hasQuanta = row.quanta != nullptr;
  const V rowRange = splat(hasQuanta ? *row.quanta * 0x1p52 : 0);
  for (Index j = 0, count = out.count; j < count; j += kLanes) {
    const V sum = load(sums + j);
    const V reach = rowNorm * load(columns.norms + j);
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
  static constexpr ProductKernels kTable{.panelWidth = kPanelWidth,
                                         .stripHeight = kStripHeight,
                                         .packBlock = packBlock,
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
