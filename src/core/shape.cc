#include "core/shape.h"

#include <algorithm>

#include "core/fail.h"

namespace goldref {

Index checkedAdd(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Status::Unsupported, "limit.size", "the size {} + {} does not fit 64 bits", a, b);
  }
  return sum;
}

Index checkedMultiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Status::Unsupported, "limit.size", "the size {} x {} does not fit 64 bits", a, b);
  }
  return product;
}

Index elementCount(std::span<const Index> shape) {
  // Zeros are left out of the product, so that every stride of an empty tensor fits too.
  Index count = 1;
  for (const Index length : shape) count = checkedMultiply(count, std::max<Index>(length, 1));
  return std::ranges::contains(shape, 0) ? 0 : count;
}

Shape rowMajorStrides(std::span<const Index> shape) {
  Shape strides(shape.size());
  Index stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape broadcastStrides(std::span<const Index> from, std::span<const Index> to) {
  Shape strides(to.size(), 0);
  Index stride = 1;
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const Index length = from[from.size() - back];
    if (length != 1) strides[to.size() - back] = stride;
    stride *= length;
  }
  return strides;
}

std::vector<Index> offsetsOf(std::span<const Index> shape, std::span<const Index> strides) {
  std::vector<Index> offsets(elementCount(shape));
  if (offsets.empty()) return offsets;
  Index filled = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    for (Index step = 1; step < shape[axis]; ++step) {
      const Index shift = step * strides[axis];
      for (Index i = 0; i < filled; ++i) offsets[step * filled + i] = offsets[i] + shift;
    }
    filled *= shape[axis];
  }
  return offsets;
}

AxisSplit splitAround(std::span<const Index> shape, int first, int last) {
  return {.outer = elementCount(shape.first(first)),
          .length = elementCount(shape.subspan(first, last - first)),
          .inner = elementCount(shape.subspan(last))};
}

}  // namespace goldref
