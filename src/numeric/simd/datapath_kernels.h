// The loops of datapaths, compiled once per SIMD target.
#pragma once

#include "numeric/datapath.h"
#include "numeric/simd/kernels.h"

namespace goldref::simd {

// Column j has the terms a[k] b[k pitch + j], for k below `depth`. Each array has a vector to spare at its end.
struct Terms {
  const double* a;
  const double* b;
  Index pitch;
  Index depth;
  Index columns;
  bool areWide = false;  // a product may not fit a double, or a sum may overflow one
};

// Sums of whole numbers, column by column.
struct WholeSums {
  using Row = std::array<double, kChunk>;

  Row exact;
  Row lowest;  // of the partial sums of `exact`, as is the highest
  Row highest;
  Row saturated;
};

// In a panel tile, the sums are float32 and advance one term at a time.
enum class SequentialStep : std::uint8_t {
  Rounded,  // product and sum are each rounded to float32
  Fused,
  Half,  // each is rounded to float16. The strip and the sums are held times kHalfScale
};

// With this factor, a float16 step that comes within half of overflow leaves its sum not finite.
inline constexpr float kHalfScale = 0x1p100F;

// Laid out as a Tile is, but in float32 and with panels of `panelWidth`.
struct SequentialTile {
  const float* strip;
  const float* panels;
  Index rows;
  Index columns;
  Index depth;
  bool startsAtZero;
  Upcoming upcoming;
};

struct DatapathKernels {
  // Adds each column's terms to its sum exactly, and rounds. Lists the sums that it had to leave as they were, and
  // returns their number.
  Index (*addAndRound)(const Terms& terms, const FloatRounding& rounding, double* sums, Index* undecided);

  // Adds the terms one by one. The saturated sums stay in [-limit, limit - 1].
  void (*addWholes)(const Terms& terms, double limit, WholeSums& sums);

  Index panelWidth;
  bool hasFma;  // which every step but Rounded needs
  void (*packBlock)(const Block& block, float* panels);
  void (*addSequentially)(SequentialStep step, const SequentialTile& tile, float* sums);
};
const DatapathKernels& datapathKernels();

}  // namespace goldref::simd
