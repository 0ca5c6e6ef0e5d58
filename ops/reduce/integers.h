#pragma once

#include "ops/reduce/groups.h"

namespace goldref {

enum class IntegerReduction : std::uint8_t { L1, L2, LogSum, LogSumExp, Mean, Product, Sum, SumSquare };

// Sums and products wrap. The others are the exact value, truncated; one that the type cannot hold is unpredictable.
void reduceIntegers(IntegerReduction reduction, const Groups& groups, Operands& io);

}  // namespace goldref
