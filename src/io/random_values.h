#pragma once

#include <cstdint>

#include "goldref/value.h"

namespace goldref {

// The same on every machine, as docs/command-line.md defines it. `position` is the input's among the graph's.
Tensor randomTensor(DType dtype, const Shape& shape, std::uint64_t seed, std::uint64_t position);

}  // namespace goldref
