// Integers that are ordered as elements are. Both zeros have one key, and every NaN has the highest.
#pragma once

#include <cstdint>
#include <vector>

#include "core/elements.h"

namespace goldref {

using OrderKey = std::uint64_t;

// For numbers of a real type.
void makeKeys(const Source& numbers, std::span<OrderKey> keys);

// For any tensor. A complex number has two keys, and strings are ordered by their bytes.
std::vector<OrderKey> keysOf(const Tensor& x);

}  // namespace goldref
