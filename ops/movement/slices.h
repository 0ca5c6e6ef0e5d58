// What the operators that move elements by position share.
#pragma once

#include "ops/op.h"

namespace goldref {

// 0, 1, ..., count - 1.
Shape firstIndices(std::size_t count);

// The elements of any real tensor, as a Cast to int64 gives them.
Shape truncatedElements(const Tensor& tensor);

// No size may be negative.
Dims checkedSizes(const Shape& sizes);

// The dimensions that input `i` lists.
std::optional<Dims> checkedListedShape(Validation& v, int i);

// The dimensions of input 0, which must have this rank.
Dims checkedDataDims(const Validation& v, int rank);

// Input 0 must have at least this rank.
void requireDataRank(const Validation& v, int least);

// The slices of x at `indices` along one axis.
Tensor takeSlices(const Workers& workers, const Tensor& x, int axis, const Shape& indices);

}  // namespace goldref
