// The inner loops of 8-bit matrix products.
#include "numeric/simd/integer_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numeric/simd/byte_products.cc"
#include <hwy/foreach_target.h>

#include "numeric/simd/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace goldref::simd::HWY_NAMESPACE {
namespace {

constexpr int kTileVectors = kWordLanes == 16 ? 4 : 2;
constexpr std::int32_t kEveryByte = 0x01010101;
static_assert(kGroupColumns % kWordLanes == 0);

HWY_INLINE std::uint32_t quadAt(const std::uint8_t* bytes) {
  std::uint32_t quad = 0;
  std::memcpy(&quad, bytes, sizeof quad);
  return quad;
}

// Adds to each sum the products of its lane's four signed bytes of `a` and unsigned bytes of `b`. x86's pmaddubsw
// would be faster than widening, but saturates.
struct WideningDot {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  // The even bytes and the odd ones are multiplied apart, as 16-bit numbers.
  static constexpr int kParts = 2;
  using Halves = hn::Repartition<std::int16_t, DWords>;

  static HWY_INLINE Words signedPart(Words a, int part) {
    const auto pairs = hn::BitCast(Halves(), a);
    return hn::BitCast(DWords(), hn::ShiftRight<8>(part == 0 ? hn::ShiftLeft<8>(pairs) : pairs));
  }
  static HWY_INLINE Words unsignedPart(Words b, int part) {
    const auto pairs = hn::BitCast(hn::RebindToUnsigned<Halves>(), b);
    return hn::BitCast(DWords(), hn::ShiftRight<8>(part == 0 ? hn::ShiftLeft<8>(pairs) : pairs));
  }
  static HWY_INLINE Words addPart(Words sums, Words a, Words b) {
    Words unused = hn::Zero(DWords());  // on x86, both products of a pair go to the first sum
    return hn::ReorderWidenMulAccumulate(DWords(), hn::BitCast(Halves(), a), hn::BitCast(Halves(), b), sums, unused);
  }
  static HWY_INLINE Words add(Words sums, Words a, Words b) {
    return addPart(addPart(sums, signedPart(a, 0), unsignedPart(b, 0)), signedPart(a, 1), unsignedPart(b, 1));
  }
#else
  static constexpr int kParts = 1;

  template <int Bit>
  static HWY_INLINE Words productAt(Words a, Words b) {
    return hn::ShiftRight<24>(hn::ShiftLeft<24 - Bit>(a)) * (hn::ShiftRight<Bit>(b) & splatWord(0xff));
  }
  static HWY_INLINE Words add(Words sums, Words a, Words b) {
    return sums + productAt<0>(a, b) + productAt<8>(a, b) + productAt<16>(a, b) + productAt<24>(a, b);
  }
#endif
};

#if HWY_TARGET == HWY_AVX3
// Highway's AVX3 target does not enable VNNI, so the intrinsic would not be inlined here.
struct VnniDot {
  static constexpr int kParts = 1;

  static HWY_INLINE Words add(Words sums, Words a, Words b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(b.raw), "v"(a.raw));
    return sums;
  }
};
#endif

// Quads past the depth, and columns past the last, repeat what is there.
void packSingly(const ByteBlock& block, std::uint8_t* groups) {
  const Index depth = block.depths.size();
  const Index quads = ceilDivide(depth, kQuad);
  const Index whole = block.depths.areConsecutive() ? depth - depth % kQuad : 0;
  const std::uint32_t flips = block.flip * std::uint32_t{kEveryByte};
  for (Index j = 0; j < roundUp(block.columnRange.count, kGroupColumns); ++j) {
    const std::uint8_t* const column =
        block.origin + block.columns[std::min(block.columnRange.begin + j, block.columns.size() - 1)];
    std::uint8_t* const packed = groups + j / kGroupColumns * quads * kGroupQuadBytes + j % kGroupColumns * kQuad;
    for (Index k = 0; k < whole; k += kQuad) {
      const std::uint32_t quad = quadAt(column + k) ^ flips;
      std::memcpy(packed + k * kGroupColumns, &quad, sizeof quad);
    }
    for (Index k = whole; k < quads * kQuad; ++k) {
      packed[k / kQuad * kGroupQuadBytes + k % kQuad] = column[block.depths[std::min(k, depth - 1)]] ^ block.flip;
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
void packWindows(const ByteBlock& block, std::uint8_t* groups) {
  const hn::Full128<std::uint8_t> bytes;
  const hn::Full128<std::uint16_t> pairs;
  const Index depth = block.depths.size();
  const Index groupBytes = ceilDivide(depth, kQuad) * kGroupQuadBytes;
  const Index groupCount = ceilDivide(block.columnRange.count, kGroupColumns);
  const auto flips = hn::Set(bytes, block.flip);
  for (Index k = 0; k < depth; k += kQuad) {
    std::array<const std::uint8_t*, kQuad> rows;
    for (Index i = 0; i < kQuad; ++i) rows[i] = block.origin + block.depths[std::min(k + i, depth - 1)];
    const ByteWindow* window = block.windows;
    for (Index group = 0; group < groupCount; ++group) {
      std::array<hn::Vec<decltype(bytes)>, kQuad> read{flips, flips, flips, flips};
      do {
        const auto order = hn::LoadU(bytes, window->order.data());
#pragma GCC unroll 4
        for (Index i = 0; i < kQuad; ++i)
          read[i] = hn::Xor(read[i], hn::TableLookupBytesOr0(hn::LoadU(bytes, rows[i] + window->first), order));
      } while (!window++->endsGroup);
      std::uint8_t* const packed = groups + group * groupBytes + k * kGroupColumns;
      const auto storeQuads = [&](auto front, auto back, std::uint8_t* to) HWY_ATTR {
        const auto first = hn::BitCast(pairs, front);
        const auto second = hn::BitCast(pairs, back);
        hn::StoreU(hn::BitCast(bytes, hn::InterleaveLower(pairs, first, second)), bytes, to);
        hn::StoreU(hn::BitCast(bytes, hn::InterleaveUpper(pairs, first, second)), bytes, to + kGroupColumns);
      };
      storeQuads(hn::InterleaveLower(bytes, read[0], read[1]), hn::InterleaveLower(bytes, read[2], read[3]), packed);
      storeQuads(hn::InterleaveUpper(bytes, read[0], read[1]), hn::InterleaveUpper(bytes, read[2], read[3]),
                 packed + kGroupQuadBytes / 2);
    }
  }
}
#endif

void packBytes(const ByteBlock& block, std::uint8_t* groups) {
#if HWY_TARGET != HWY_SCALAR
  if (block.windows != nullptr && !block.depths.areConsecutive()) return packWindows(block, groups);
#endif
  packSingly(block, groups);
}

template <class Dot>
std::uint32_t packRow(const std::uint8_t* row, Index depth, std::uint8_t flip, std::uint8_t* packed) {
  constexpr Index kVectorBytes = kWordLanes * kQuad;
  const Words flips = splatWord(flip * std::uint32_t{kEveryByte});
  Words sums = hn::Zero(DWords());
  const auto copy = [&](Words quads, Index k) HWY_ATTR {
    storeWords(quads, packed + k);
    sums = sums + Dot::add(hn::Zero(DWords()), quads, splatWord(kEveryByte));
  };
  Index k = 0;
  for (; k + kVectorBytes <= depth; k += kVectorBytes) copy(hn::Xor(loadWords(row + k), flips), k);
  if (const Index left = (depth - k) / kQuad; left > 0) {
    const Words read = loadUpTo(DWords(), reinterpret_cast<const std::int32_t*>(row + k), left);
    copy(hn::IfThenElseZero(hn::FirstN(DWords(), left), hn::Xor(read, flips)), k);
    k += left * kQuad;
  }
  auto sum = static_cast<std::uint32_t>(hn::GetLane(hn::SumOfLanes(DWords(), sums)));
  if (k == depth) return sum;
  std::uint32_t quad = 0;
  for (Index i = 0; k + i < depth; ++i) {
    const std::uint8_t byte = row[k + i] ^ flip;
    quad |= std::uint32_t{byte} << (8 * i);
    sum += static_cast<std::int8_t>(byte);
  }
  std::memcpy(packed + k, &quad, sizeof quad);
  return sum;
}

template <class Dot, int Rows, int Vectors>
HWY_NOINLINE void multiplyPanel(const ByteTile& tile, Index row, Index column, std::uint32_t* sums) {
  const Index quads = tile.quads;
  const Index pitch = tile.stripPitch;
  const std::uint8_t* const strip = tile.strip + row * pitch;
  std::array<const std::uint8_t*, Vectors> columns;
  for (Index j = 0; j < Vectors; ++j) {
    const Index first = column + j * kWordLanes;
    columns[j] = tile.groups + first / kGroupColumns * quads * kGroupQuadBytes + first % kGroupColumns * kQuad;
  }
  std::array<Words, std::size_t{Rows} * Vectors> partial;
#pragma GCC unroll 24
  for (int t = 0; t < Rows * Vectors; ++t) partial[t] = hn::Zero(DWords());
#pragma GCC unroll 2
  for (int part = 0; part < Dot::kParts; ++part) {
    for (Index quad = 0; quad < quads; ++quad) {
      std::array<Words, Vectors> b;
#pragma GCC unroll 4
      for (int j = 0; j < Vectors; ++j) {
        b[j] = loadWords(columns[j] + quad * kGroupQuadBytes);
        if constexpr (Dot::kParts > 1) b[j] = Dot::unsignedPart(b[j], part);
      }
#pragma GCC unroll 6
      for (int i = 0; i < Rows; ++i) {
        const Words a = splatWord(quadAt(strip + i * pitch + part * (pitch / Dot::kParts) + quad * kQuad));
#pragma GCC unroll 4
        for (int j = 0; j < Vectors; ++j) {
          Words& sum = partial[i * Vectors + j];
          if constexpr (Dot::kParts > 1) {
            sum = Dot::addPart(sum, a, b[j]);
          } else {
            sum = Dot::add(sum, a, b[j]);
          }
        }
      }
    }
  }
#pragma GCC unroll 24
  for (int t = 0; t < Rows * Vectors; ++t)
    storeWords(partial[t], sums + (row + t / Vectors) * kChunk + column + t % Vectors * kWordLanes);
}

// The widest panels that are of use, then narrower ones.
template <class Dot, int Rows, int Vectors = kTileVectors>
void multiplyColumns(const ByteTile& tile, Index row, Index column, std::uint32_t* sums) {
  for (; column + (Vectors - 1) * kWordLanes < tile.columns; column += Vectors * kWordLanes)
    multiplyPanel<Dot, Rows, Vectors>(tile, row, column, sums);
  if constexpr (Vectors > 1) multiplyColumns<Dot, Rows, Vectors / 2>(tile, row, column, sums);
}

template <class Dot, int Rows>
void multiplyRows(const ByteTile& tile, Index row, std::uint32_t* sums) {
  for (; row + Rows <= tile.rows; row += Rows) multiplyColumns<Dot, Rows>(tile, row, 0, sums);
  if constexpr (Rows > 1) multiplyRows<Dot, Rows / 2>(tile, row, sums);
}

template <class Dot>
void multiplyBytes(const ByteTile& given, std::uint32_t* sums) {
  ByteTile tile = given;
  // Every panel reads the strip, so its rows are split once: each into one part, and then the other.
  if constexpr (Dot::kParts > 1) {
    thread_local std::vector<std::uint8_t> parts;
    const Index length = roundUp(tile.quads, kWordLanes) * kQuad;
    tile.stripPitch = Dot::kParts * length;
    parts.resize(std::max<std::size_t>(parts.size(), tile.rows * tile.stripPitch));
    tile.strip = parts.data();
    for (Index i = 0; i < tile.rows; ++i) {
      std::uint8_t* const row = parts.data() + i * tile.stripPitch;
      for (Index k = 0; k < length; k += kWordLanes * kQuad) {
        const Words quads = loadWords(given.strip + i * given.stripPitch + k);
        for (int part = 0; part < Dot::kParts; ++part)
          storeWords(Dot::signedPart(quads, part), row + part * length + k);
      }
    }
  }
  multiplyRows<Dot, kByteStripHeight>(tile, 0, sums);
}

// Makes lane i the quad that starts i steps into a vector.
class QuadSpreader {
 public:
  explicit QuadSpreader(Index step) {
    const Words lane = hn::Iota(DWords(), 0);
    const Words inBlock = lane & splatWord(3);
    words_ = hn::ShiftRight<2>(lane) * splatWord(step) + inBlock;
    bytes_ = inBlock * splatWord(step * kEveryByte) + splatWord(0x03020100);
  }

  // Bytes move only within 128 bits, so each such block first gets the words that it needs.
  HWY_INLINE Words operator()(Words read) const {
#if HWY_TARGET == HWY_SCALAR
    return read;
#else
    if constexpr (kWordLanes > 4) read = hn::TableLookupLanes(read, hn::IndicesFromVec(DWords(), words_));
    return hn::TableLookupBytes(read, bytes_);
#endif
  }

 private:
  Words words_;
  Words bytes_;
};

// A few quads at a time keep their weights in registers.
template <class Dot, int Quads, bool IsFirst>
void multiplyQuads(const std::uint8_t* row, const ByteRuns& b, const TermQuad* quads, std::uint32_t* sums) {
  static_assert(kWordLanes * kQuad <= kMaxRunBytes);
  const QuadSpreader spread(b.step);
  const Words flips = splatWord(b.flip * std::uint32_t{kEveryByte});
  const Index step = b.step;
  std::array<Words, Quads> weights;
  std::array<const std::uint8_t*, Quads> origins;
  for (int q = 0; q < Quads; ++q) {
    weights[q] = splatWord(quadAt(row + quads[q].term) & quads[q].mask);
    origins[q] = b.origin + quads[q].offset;
  }
  for (const ColumnRun run : b.runs) {
    for (Index j = 0; j < run.count; j += kWordLanes) {
      Words sum = hn::Zero(DWords());
#pragma GCC unroll 3
      for (int q = 0; q < Quads; ++q)
        sum = Dot::add(sum, weights[q], hn::Xor(spread(loadWords(origins[q] + run.offset + j * step)), flips));
      if constexpr (!IsFirst)
        sum = loadWords(sums + j) + hn::IfThenElseZero(hn::FirstN(DWords(), std::min(kWordLanes, run.count - j)), sum);
      storeWords(sum, sums + j);
    }
    sums += run.count;
  }
}

template <class Dot>
void multiplyRuns(const std::uint8_t* row, const ByteRuns& b, std::uint32_t* sums) {
  for (const Range some : chunksOf({0, std::ssize(b.quads)}, 3)) {
    static constexpr std::array kFirst{multiplyQuads<Dot, 1, true>, multiplyQuads<Dot, 2, true>,
                                       multiplyQuads<Dot, 3, true>};
    static constexpr std::array kLater{multiplyQuads<Dot, 1, false>, multiplyQuads<Dot, 2, false>,
                                       multiplyQuads<Dot, 3, false>};
    (some.begin == 0 ? kFirst : kLater)[some.count - 1](row, b, &b.quads[some.begin], sums);
  }
}

void addScaled(std::uint32_t factor, const std::uint32_t* terms, Index count, std::uint32_t* sums) {
  for (Index j = 0; j < count; j += kWordLanes)
    storeWords(loadWords(sums + j) + splatWord(factor) * loadWords(terms + j), sums + j);
}

template <class Dot>
constexpr ByteProductKernels kByteProductTable{.packBlock = packBytes,
                                               .packRow = packRow<Dot>,
                                               .multiply = multiplyBytes<Dot>,
                                               .multiplyRuns = multiplyRuns<Dot>,
                                               .addScaled = addScaled};

const ByteProductKernels* byteProductTable() {
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) return &kByteProductTable<VnniDot>;
#endif
  return &kByteProductTable<WideningDot>;
}

}  // namespace
}  // namespace goldref::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace goldref::simd {

HWY_EXPORT(byteProductTable);
const ByteProductKernels& byteProductKernels() { return *HWY_DYNAMIC_DISPATCH(byteProductTable)(); }

}  // namespace goldref::simd
#endif
