#include "ops/normalize/rows.h"

#include <algorithm>
#include <numeric>

#include "core/strided.h"

namespace goldref {

Tensor mapRows(const Workers& workers, const Tensor& x, const std::vector<int>& axes, RowFunction function) {
  std::vector<int> order(x.rank());
  std::ranges::iota(order, 0);
  std::ranges::stable_partition(order, [&](int axis) { return !std::ranges::contains(axes, axis); });
  std::vector<int> inverse(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) inverse[order[axis]] = axis;

  const Tensor rows = transposed(workers, x, order);
  const AxisSplit split = splitAround(rows.shape(), x.rank() - static_cast<int>(axes.size()), x.rank());
  const Index n = split.length;
  Tensor y(x.dtype(), rows.shape());
  workers.share(split.outer, 10 * static_cast<double>(n) + 500, [&](Range part) {
    for (Index row = part.begin; row < part.end(); ++row) {
      function(Source::of(rows, row * n), Sink::of(y).part({row * n, n}));
    }
  });
  return transposed(workers, y, inverse);
}

}  // namespace goldref
