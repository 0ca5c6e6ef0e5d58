// Cutting a tensor into parts along an axis, and joining parts again.
#pragma once

#include <algorithm>
#include <span>

#include "core/workers.h"
#include "goldref/value.h"

namespace goldref {

Tensor partOf(const Workers& workers, const Tensor& whole, int axis, Range range);

// Without the axis.
Tensor sliceOf(const Workers& workers, const Tensor& whole, int axis, Index position);

// There must be a part. The parts are tensors of one dtype, and of one shape off the axis.
Tensor concatenated(const Workers& workers, std::span<const Value> parts, int axis);

// The same along a new axis.
Tensor stacked(const Workers& workers, std::span<const Value> parts, int axis);

Tensor truthTensor(bool truth);

// These count axes in the longer shape.
template <class Sizes>
Sizes withAxis(Sizes sizes, int axis, typename Sizes::value_type length) {
  sizes.push_back(length);
  std::rotate(sizes.begin() + axis, sizes.end() - 1, sizes.end());
  return sizes;
}

template <class Sizes>
Sizes withoutAxis(Sizes sizes, int axis) {
  sizes.erase(sizes.begin() + axis);
  return sizes;
}

}  // namespace goldref
