// The geometry of Resize, in exact ratios.
#pragma once

#include <vector>

#include "numeric/rational.h"
#include "ops/image/stencils.h"

namespace goldref {

struct ResizeAxis {
  [[nodiscard]] bool isUnchanged() const { return scale == 1 && start == 0 && end == 1; }

  Dim input;
  Dim output;
  Rational scale = 1;
  Rational start = 0;  // of the region, as a share of the input
  Rational end = 1;
};

// Which elements the outputs along one axis are made of.
struct AxisSampling {
  Index input;
  Index output;
  bool isUnchanged;
  Range inside;   // the outputs that are not extrapolated
  Stencils taps;  // of every output, as indices along the axis; none if it is unchanged
};

// The sizes must be known, and not zero.
AxisSampling samplingOf(const ResizeNode& node, const ResizeAxis& axis);

// These fill `y`, but for what is extrapolated. Some axis must change.
void pickNearest(const Workers& workers, std::span<const AxisSampling> axes, const Tensor& x, Tensor& y);
void interpolate(const Workers& workers, std::span<const AxisSampling> axes, const Tensor& x, Tensor& y);

// Rounds to nearest-even, and saturates integers. It may change `values`.
void storeResized(double* values, const Sink& out);

}  // namespace goldref
