// Reading a block of a product's right operand. Included once per SIMD target.
#if defined(GOLDREF_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GOLDREF_BLOCKS_INL_H
#undef GOLDREF_BLOCKS_INL_H
#else
#define GOLDREF_BLOCKS_INL_H
#endif

#include "numeric/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {

// Each lane's lowest set bit, as a number; infinity for zero, which every power of two divides.
HWY_INLINE V quantumOf(V x) {
  const V magnitude = hn::Abs(x);
  const Bits bits = bitsOf(magnitude);
  const Mask isPowerOfTwo = hn::RebindMask(D(), hn::ShiftLeft<12>(bits) == splatBits(0));
  const V quantum = magnitude - hn::IfThenZeroElse(isPowerOfTwo, fromBits(bits & (bits - splatBits(1))));
  return hn::IfThenElse(magnitude > zero(), quantum, infinity());
}

// Calls visit(read), where read(row) gives the group of columns that starts at `column`.
template <DType T, class Visit>
HWY_INLINE void withReader(const Block& block, Index column, const Visit& visit) {
  using Row = const Storage<T>*;
  const ColumnGroup& group = block.groups[column / kLanes];
  const Index first = group.first;
  if (group.kind == ColumnGroup::Kind::Consecutive) {
    return visit([first](Row row) HWY_ATTR { return loadWidened<T>(row + first); });
  }
  if constexpr (T == DType::Float32 && kLanes > 1) {
    if (group.kind == ColumnGroup::Kind::Nearby) {
      const hn::ScalableTag<float> wide;
      const hn::RebindToSigned<decltype(wide)> indices;
      const auto order = hn::IndicesFromVec(
          wide, hn::PromoteTo(indices, hn::LoadU(hn::Rebind<std::uint8_t, decltype(wide)>(), group.order.data())));
      return visit([&](Row row) HWY_ATTR {
        return hn::PromoteTo(D(), hn::LowerHalf(DFloat(), hn::TableLookupLanes(hn::LoadU(wide, row + first), order)));
      });
    }
  }
  std::array<Index, kLanes> offsets;
  for (Index lane = 0; lane < kLanes; ++lane)
    offsets[lane] = block.columns[std::min(column + lane, block.columns.size() - 1)];
  visit([&](Row row) HWY_ATTR {
    std::array<Storage<T>, kLanes> gathered;
    for (Index lane = 0; lane < kLanes; ++lane) gathered[lane] = row[offsets[lane]];
    return loadWidened<T>(gathered.data());
  });
}

// Reads a block a few rows at a time, and profiles its columns. For each vector of columns, `use` gets the offset j,
// the rows, and a function that reads row k of them.
template <DType T, class Use>
HWY_INLINE void readBlock(const Block& block, Profile profile, const Use& use) {
  const Index depth = block.depthRange.count;
  const Range columns = block.columnRange;
  std::array<const Storage<T>*, kMaxBlockDepth + kRowsAtOnce> rows;
  for (Index k = 0; k < depth + kRowsAtOnce; ++k) {
    rows[k] = &block.origin.at<Storage<T>>(block.depths[std::min(block.depthRange.begin + k, block.depths.size() - 1)]);
  }
  for (const Range some : chunksOf({0, depth}, kRowsAtOnce)) {
    const bool isLast = block.depthRange.begin + some.end() == block.depths.size();
    for (Index j = 0; j < columns.count; j += kLanes) {
      const Index ahead = block.groups[(columns.begin + j) / kLanes].first;
      withReader<T>(block, columns.begin + j, [&](const auto& read) HWY_ATTR {
        V squares = load(profile.squares + j);
        use(j, some, [&](Index k) HWY_ATTR {
          if (!isLast) __builtin_prefetch(rows[k + kRowsAtOnce] + ahead);
          const V x = read(rows[k]);
          squares = hn::MulAdd(x, x, squares);
          return x;
        });
        store(squares, profile.squares + j);
        if (profile.quanta == nullptr) return;
        V quanta = load(profile.quanta + j);
        for (Index k = some.begin; k < some.end(); ++k) quanta = hn::Min(quanta, quantumOf(read(rows[k])));
        store(quanta, profile.quanta + j);
      });
    }
  }
}

}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
