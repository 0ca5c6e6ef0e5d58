#pragma once

#include "ops/indexing/addressing.h"

namespace goldref {

// Sets each addressed element of `y` to the mean of its updates and of its element in `x`. Floats are rounded once, and
// integers floored.
void averageSlices(const Workers& workers, const Tensor& x, const Tensor& updates, const AddressedSlices& slices,
                   Tensor& y);

}  // namespace goldref
