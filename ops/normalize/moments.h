// The statistics that the normalisations share.
#pragma once

#include <optional>

#include "numeric/rounding.h"

namespace goldref {

// The mean and variance of n numbers, scaled by n and n^2, which leaves them sums of products of the inputs. So they
// are exact at a high enough precision. A normalised value is then irrational, or the square root under it is exact
// and the one division comes last. Either way the last tier ends.
template <Reals R>
class Moments {
 public:
  Moments(const Source& x, Index count)
      : x_(x),
        n(static_cast<double>(count)),
        nMean(sumAlong<R>(count, [&](Range range) { return R::load(x, range); })),
        n2Variance(sumAlong<R>(count, [&](Range range) { return square(nDeviations(range)); }) / n) {}

  // n (x - mean).
  [[nodiscard]] R nDeviations(Range range) const { return R::load(x_, range) * n - nMean; }

  // n sqrt(variance + epsilon).
  [[nodiscard]] R nSpread(double epsilon) const { return sqrt(n2Variance + square(n) * epsilon); }

 private:
  Source x_;

 public:
  R n;
  R nMean;
  R n2Variance;
};

// y = (x - mean) / sqrt(variance + epsilon) * scale + bias.
void standardize(const Source& x, const Source& scale, const std::optional<Source>& bias, double epsilon,
                 const Sink& y);

}  // namespace goldref
