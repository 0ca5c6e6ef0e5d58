// Where the largest or smallest element lies.
#pragma once

#include "core/elements.h"
#include "core/workers.h"
#include "ops/reduce/nodes.h"

namespace goldref {

// Among `count` >= 1 numbers.
Index findExtreme(const Source& x, Index count, Extreme extreme);

// Along the middle axis of `split`, as int64 of shape [outer, inner].
Tensor findExtremes(const Workers& workers, const Tensor& x, AxisSplit split, Extreme extreme);

}  // namespace goldref
