// The loops of quantized operators that are compiled once per SIMD target.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "core/positions.h"

namespace goldref::simd {

// Products are of a signed byte of A and an unsigned byte of B, and are added up a quad of the depth at a time. B is
// packed in groups of columns: for each quad, the four bytes of one column after another. Sums are rows kChunk apart,
// and wrap.
inline constexpr Index kQuad = 4;
inline constexpr Index kGroupColumns = 16;
inline constexpr Index kGroupQuadBytes = kQuad * kGroupColumns;
inline constexpr Index kByteStripHeight = 6;

// Consecutive bytes of a row of B that hold some of a group's columns.
struct ByteWindow {
  static constexpr std::uint8_t kElsewhere = 0x80;

  Index first;
  std::array<std::uint8_t, kGroupColumns> order;  // where each column is, counted from `first`
  bool endsGroup;
};

// B's element (k, j) is origin[depths[k] + columns[j]] ^ flip.
struct ByteBlock {
  const std::uint8_t* origin;
  std::uint8_t flip;
  const Positions& depths;
  const Positions& columns;
  Range columnRange;
  const ByteWindow* windows;  // from the range's first group on; without them, bytes are read one by one
};

struct ByteTile {
  const std::uint8_t* strip;  // rows of A, each filled up to a whole quad with zeros
  Index stripPitch;
  const std::uint8_t* groups;
  Index rows;
  Index columns;
  Index quads;
};

// For a single row of A, as in a depthwise convolution, B is read where it lies. Each load takes a quad of consecutive
// terms from many columns, and reads up to kMaxRunBytes from the first.
inline constexpr Index kMaxRunBytes = 64;

struct TermQuad {
  Index offset;        // in B
  Index term;          // in A
  std::uint32_t mask;  // of the bytes that are terms
};

struct ColumnRun {
  Index offset;
  Index count;
};

struct ByteRuns {
  const std::uint8_t* origin;
  std::uint8_t flip;
  Index step;  // between the columns of a run: from 1 to kQuad
  std::span<const TermQuad> quads;
  std::span<const ColumnRun> runs;
};

// The factors of estimates are 0, or NaN, or in [2^-40, 2^40] in size and right to 2^-23. NaN leaves every element in
// doubt, where an estimate might have overflowed or underflowed.
inline float estimateOf(double factor) {
  const bool isModerate = factor == 0 || (std::abs(factor) >= 0x1p-40 && std::abs(factor) <= 0x1p40);
  return isModerate ? static_cast<float>(factor) : std::numeric_limits<float>::quiet_NaN();
}

// Estimates (sum + offset) rowFactor columnFactor.
struct Requantization {
  std::uint32_t offset;
  float rowFactor;
  const float* columnFactors;
  float zeroPoint;
};

// Estimates a aFactor + b bFactor, or else a b productFactor, where a and b are codes less their zero points.
struct CodePair {
  float aZeroPoint;
  float bZeroPoint;
  float aFactor;
  float bFactor;
  float productFactor;
  float zeroPoint;
  bool isExact;  // no step of the estimate rounds
};

// Arrays that are not tensors have room for whole groups.
struct ByteProductKernels {
  void (*packBlock)(const ByteBlock& block, std::uint8_t* groups);
  // Copies a row of A, and returns its sum. Writes up to 64 bytes past it.
  std::uint32_t (*packRow)(const std::uint8_t* row, Index depth, std::uint8_t flip, std::uint8_t* packed);
  void (*multiply)(const ByteTile& tile, std::uint32_t* sums);
  // Reads a quad past the row, and writes up to a group past the last sum.
  void (*multiplyRuns)(const std::uint8_t* row, const ByteRuns& b, std::uint32_t* sums);
  void (*addScaled)(std::uint32_t factor, const std::uint32_t* terms, Index count, std::uint32_t* sums);
};
const ByteProductKernels& byteProductKernels();

struct CodeKernels {
  // Writes 8-bit integers, lists those that the estimate leaves in doubt, and returns their number.
  Index (*requantize)(const std::uint32_t* sums, const Requantization& how, const Sink& out, Index* undecided);
  // The same for consecutive codes of the output's type.
  Index (*combineCodes)(const void* a, const void* b, const CodePair& how, const Sink& out, Index* undecided);
  // Rounds to even, adds the zero points, and saturates to 16 bits or fewer. NaN counts as 0; returns if there was one.
  bool (*saturate)(const float* quotients, const Source& zeroPoints, const Sink& out);
  // Reads consecutive integers of 16 bits or fewer.
  void (*toSingles)(const Source& codes, Index count, float* out);
};
const CodeKernels& codeKernels();

}  // namespace goldref::simd
