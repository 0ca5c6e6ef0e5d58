#include "core/positions.h"

namespace goldref {

Positions::Positions(std::span<const Index> shape, std::span<const Index> strides) : count_(elementCount(shape)) {
  Index covered = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (covered == 1) stride_ = strides[axis];
    if (strides[axis] != covered * stride_) {
      listed_ = offsetsOf(shape, strides);
      return;
    }
    covered *= shape[axis];
  }
}

}  // namespace goldref
