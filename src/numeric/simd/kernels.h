// The loops that are compiled once per SIMD target. Each accessor returns those of the target in use.
#pragma once

#include <array>
#include <cstdint>

#include "core/elements.h"
#include "core/positions.h"
#include "numeric/arithmetic.h"
#include "numeric/balls.h"

namespace goldref::simd {

// Sources are consecutive or uniform, and of a type in kFloatTypes, unless a comment says otherwise.
struct ElementKernels {
  void (*widen)(const Source& source, Index count, double* out);
  void (*narrow)(const double* values, const Sink& out);
  void (*combine)(Arithmetic operation, const Source& a, const Source& b, const Sink& out);  // float32 or float64
  void (*roundToWhole)(Whole direction, std::span<double> values);
  void (*scaleNegatives)(std::span<double> values, const double* factors);
};
const ElementKernels& elementKernels();

// These fill the planes of `out`, whose count the caller has set.
template <int Limbs>
struct BallKernels {
  using B = Balls<Limbs>;
  using Unary = void (*)(const B& x, B& out);
  using Binary = void (*)(const B& a, const B& b, B& out);

  Binary add, subtract, multiply, divide;
  Unary negate, abs, sqrt, sum;
  void (*ifNegative)(const B& test, const B& then, const B& otherwise, B& out);
  void (*clamp)(const B& x, double low, double high, B& out);
  // (x - centre) factor + offset. Returns false, having done nothing useful, unless all is finite.
  bool (*affine)(const B& x, const B& centre, const B& factor, const B& offset, B& out);
  // Writes the elements that are certain, lists the others, and returns their number.
  Index (*round)(const B& x, const Sink& out, Index* undecided);
};
template <int Limbs>
const BallKernels<Limbs>& ballKernels();

template <int Limbs>
struct FunctionKernels {
  typename BallKernels<Limbs>::Unary exp, expm1, log, log1p, erf, erfc, sin, cos, atan;
};
template <int Limbs>
const FunctionKernels<Limbs>& functionKernels();

// What is known of each row of A, or of each column of B, over the depth seen so far.
struct Profile {
  double* squares;  // the sum of squares
  double* quanta;   // the largest power of two that divides every element; null if it is not wanted
};

// Every sum of narrow products starts at this value, which the first product that is not zero absorbs without trace.
inline constexpr double kNoProductYet = 0x1p-600;

// A block of B is packed as panels, each `panelWidth` columns wide and row-major. A strip of A is up to
// `stripHeight` rows, kStripPitch apart. Sums are rows kChunk apart.
inline constexpr Index kMaxBlockDepth = 256;
inline constexpr Index kStripPitch = kMaxBlockDepth + kMaxLanes;
inline constexpr Index kMaxStripHeight = 8;
inline constexpr Index kRowsAtOnce = 16;  // of B: few enough streams for the CPU to follow

// How to read one vector's worth of B's columns from any of its rows. Columns past the last repeat it.
struct ColumnGroup {
  enum class Kind : std::uint8_t {
    Consecutive,
    Nearby,  // one permutation of two vectors' worth serves a stride of 2, or the jump from one image row to the next
    Scattered,
  };

  Index first;
  Kind kind;
  std::array<std::uint8_t, 2 * kMaxLanes> order;  // counted from `first`, if they are nearby
};

// B's element (k, j) is origin[depths[k] + columns[j]].
struct Block {
  Source origin;
  const Positions& depths;
  Range depthRange;
  const Positions& columns;
  Range columnRange;
  const ColumnGroup* groups;  // of all the columns
};

// Rows of A that the next tile will need, to be fetched while this one is multiplied.
struct Upcoming {
  void fetch(Range rows, Index k) const {
    for (Index i = rows.begin; i < rows.end(); ++i) __builtin_prefetch(first + i * rowBytes + k * elementBytes, 0, 2);
  }

  const std::byte* first;
  Index rowBytes;
  Index elementBytes;
};

struct Tile {
  const double* strip;
  const double* panels;
  Index rows;
  Index columns;
  Index depth;
  bool isFirst;  // the sums start here
  Upcoming upcoming;
};

struct ProductKernels {
  Index lanes;
  Index panelWidth;
  Index stripHeight;
  void (*packBlock)(const Block& block, double* panels, Profile profile);
  // For a single row of A, and products that are exact in a double: B is read once, so it is not packed. Each
  // kRowsAtOnce of the depth count as a block.
  void (*multiplyRow)(const double* row, const Block& block, double* sums, Profile profile);
  void (*profileStrip)(double* strip, Index rows, Index depth, Profile profile);
  // For products that are exact in a double. One plane of sums per row.
  void (*multiplyNarrow)(const Tile& tile, double* sums);
  // For float64. Three planes per row: the sum, its correction, and the sum of the corrections' magnitudes.
  void (*multiplyWide)(const Tile& tile, double* sums);
  // Enclose one row of finished sums, which `blocks` tiles have added to, none deeper than `depth`.
  void (*encloseNarrow)(const double* sums, Profile row, Profile columns, Index blocks, Index depth, Balls<1>& out);
  void (*encloseWide)(const double* sums, Profile row, Profile columns, Index blocks, Index depth, Balls<2>& out);
};
const ProductKernels& productKernels();

}  // namespace goldref::simd
