// Statistics of how far two lists of doubles lie apart. They judge results and never make one, so the order of their
// sums may depend on the target.
#pragma once

#include "goldref/tensor.h"

namespace goldref::simd {

// Over the pairs whose numbers are both finite.
struct PairSums {
  double aSquares = 0;
  double bSquares = 0;
  double products = 0;
  double errorSquares = 0;
};

// For a number y: reach = factor (|magnitude| + floor) + relative |y| + absolute, and the radius is that plus `units`
// units. A unit is epsilon times the power of two below |y| + reach, and at least leastUnit times the step.
struct RadiusFormula {
  double factor = 0;
  double floor = 0;
  double relative = 0;
  double absolute = 0;
  double units = 0;
  double epsilon = 0;
  double leastUnit = 0;
};

// An excess is the part of an error that the units do not cover, over the reach.
struct Shares {
  double largest = 0;  // of an error over its radius; infinity if an unequal pair is not finite
  double excesses = 0;
  double excessSquares = 0;
};

// Every list is padded to whole vectors, with numbers that do not count.
struct DistanceKernels {
  PairSums (*sumPairs)(const double* a, const double* b, Index count);
  void (*radii)(const RadiusFormula& formula, const double* y, const double* magnitudes, const double* steps,
                Index count, double* reaches, double* radii);
  Shares (*shares)(const double* expected, const double* actual, const double* reaches, const double* radii,
                   Index count);

  // Returns how many lay further out than `margins`.
  Index (*clamp)(double* values, const double* lows, const double* highs, const double* margins, Index count);
};

const DistanceKernels& distanceKernels();

}  // namespace goldref::simd
