#pragma once

#include <vector>

#include "core/elements.h"
#include "core/workers.h"

namespace goldref {

using RowFunction = FunctionRef<void(const Source& x, const Sink& y)>;

// A tensor like `x`, computed row by row. A row is the elements that differ only along `axes`.
Tensor mapRows(const Workers& workers, const Tensor& x, const std::vector<int>& axes, RowFunction function);

}  // namespace goldref
