// Inputs that hold one example in each row.
#pragma once

#include "numeric/convert.h"
#include "ops/op.h"

namespace goldref::ml {

struct RowDims {
  Dim rows;
  Dim features;
};

// [N, C], or [C] for one row.
inline RowDims checkedRows(const TensorInfo& x) {
  require(x.mayHaveRank(1) || x.mayHaveRank(2), "ml.rank", "the input has shape {}, but must be [N, C] or [C]",
          x.shapeText());
  return x.hasRank() ? RowDims{x.rank() == 1 ? 1 : x[0], x.dims().back()} : RowDims{};
}

inline Tensor asRows(const Tensor& x) { return x.rank() == 2 ? x : x.reshaped({1, x.size()}); }

inline Tensor convertedTo(DType dtype, const Tensor& x) {
  if (x.dtype() == dtype) return x;
  Tensor y(dtype, x.shape());
  convert(Source::of(x), Sink::of(y));
  return y;
}

}  // namespace goldref::ml
