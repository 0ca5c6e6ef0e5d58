// A row of float accumulators, each step of which rounds as a datapath says.
#pragma once

#include <array>

#include "numeric/simd/datapath_kernels.h"

namespace goldref {

// Doubles that hold numbers of the accumulator's format.
using AccumulatorRow = std::array<double, kChunk>;

// Adds each column's terms to its sum exactly, and rounds once. A zero is -0 only if the sum and all terms were, or if
// it is what a negative number rounds to.
void addAndRound(const simd::Terms& terms, const FloatRounding& rounding, double* sums);

double roundedQuotient(double dividend, double divisor, const FloatRounding& rounding);

// Adds the terms to `sums` in the accumulation's order.
void accumulate(const simd::Terms& terms, const FloatAccumulation& accumulation, AccumulatorRow& sums);

}  // namespace goldref
