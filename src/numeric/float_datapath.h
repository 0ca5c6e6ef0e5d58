// The matrix product as a datapath sums it.
#pragma once

#include "numeric/datapath.h"
#include "numeric/product.h"

namespace goldref {

// Rounds once, unless the datapath says how floats are summed.
void multiply(const Workers& workers, const Product& product, const Datapath& datapath);

// A zero that pads an operand is a term like any other. The finished sums are divided by `divisor`, as for a mean.
void multiplyStepwise(const Workers& workers, const Product& product, const FloatAccumulation& accumulation,
                      double divisor = 1);

}  // namespace goldref
