// The one loop over strided arrays. Broadcasting, transposing, slicing and padding all go through it.
#pragma once

#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/shape.h"
#include "core/workers.h"
#include "goldref/tensor.h"

namespace goldref {

// Where each position of some shape lies in an array, in elements.
struct Layout {
  Shape strides;
  Index offset = 0;
};

// Consecutive positions, along which every array advances by a fixed step.
struct Run {
  Index count;
  std::span<const Index> offsets;  // one per layout
  std::span<const Index> steps;
};

// Covers `shape` with runs that are as long as the layouts allow.
void forEachRun(const Workers& workers, const Shape& shape, std::span<const Layout> layouts, double cyclesPerElement,
                FunctionRef<void(const Run&)> visit);

// Copies the positions of `shape` between two tensors of one dtype.
void copyStrided(const Workers& workers, const Shape& shape, const Tensor& source, const Layout& from, Tensor& target,
                 const Layout& to);

// Fills `target`, in row-major order, from the positions that `from` names.
void gatherStrided(const Workers& workers, const Tensor& source, const Layout& from, Tensor& target);

// Axis i of the result is axis order[i] of the source. Shares the elements if none has to move.
Tensor transposed(const Workers& workers, const Tensor& source, std::span<const int> order);

// Shares the elements if none is repeated.
Tensor broadcastTo(const Workers& workers, const Tensor& source, const Shape& shape);

// Sets every element to zero bits, or to the empty string.
void clear(Tensor& tensor);

}  // namespace goldref
