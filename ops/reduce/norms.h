// What GlobalLpPool and LpPool share.
#pragma once

#include <cmath>

#include "core/elements.h"

namespace goldref {

// Whether the Lp norm is rounded once. Up to this order, no power of a float64 leaves MPFR's range of exponents.
inline bool isExactOrder(double p) { return p == std::floor(p) && p <= 65536; }

// The norm of `count` numbers, for the other orders.
void steppedNorm(const Source& x, Index count, double p, const Sink& y);

}  // namespace goldref
