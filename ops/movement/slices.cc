#include "ops/movement/slices.h"

#include <algorithm>
#include <numeric>

#include "numeric/convert.h"

namespace goldref {

Shape firstIndices(std::size_t count) {
  Shape indices(count);
  std::ranges::iota(indices, 0);
  return indices;
}

Shape truncatedElements(const Tensor& tensor) {
  Shape numbers(tensor.size());
  convert(Source::of(tensor), {DType::Int64, numbers.data(), tensor.size()});
  return numbers;
}

Dims checkedSizes(const Shape& sizes) {
  require(std::ranges::none_of(sizes, [](Index size) { return size < 0; }), "shape.negative",
          "shape {} has a negative dimension", toText(sizes));
  return dimsOf(sizes);
}

std::optional<Dims> checkedListedShape(Validation& v, int i) {
  const Dim rank = checkedListLength(v.input(i), "shape");
  const std::optional<Shape> sizes = v.integers(i);
  return sizes ? checkedSizes(*sizes) : unknownDims(rank);
}

Dims checkedDataDims(const Validation& v, int rank) {
  const TensorInfo& x = v.input(0);
  require(x.mayHaveRank(rank), "data.rank", "the input must have rank {}, but has shape {}", rank, x.shapeText());
  return x.shape.value_or(Dims(rank));
}

void requireDataRank(const Validation& v, int least) {
  const TensorInfo& x = v.input(0);
  require(!x.hasRank() || x.rank() >= least, "data.rank", "the input must have rank {} or more, but has shape {}",
          least, x.shapeText());
}

Tensor takeSlices(const Workers& workers, const Tensor& x, int axis, const Shape& indices) {
  Shape shape = x.shape();
  shape[axis] = std::ssize(indices);
  Tensor y(x.dtype(), shape);
  if (y.size() == 0) return y;
  const AxisSplit split = splitAround(x.shape(), axis, axis + 1);
  const Index count = shape[axis];
  if (split.inner == 1) {
    workers.share(split.outer, static_cast<double>(count), [&](Range rows) {
      for (Index row = rows.begin; row < rows.end(); ++row) {
        const Source source{x.dtype(), Source::of(x, row * split.length).data, 1, indices.data()};
        copyElements(source, Sink::of(y).part({row * count, count}));
      }
    });
    return y;
  }
  workers.share(split.outer * count, static_cast<double>(split.inner + 80) / 4, [&](Range slices) {
    for (Index i = slices.begin; i < slices.end(); ++i) {
      copyElements(Source::of(x, (i / count * split.length + indices[i % count]) * split.inner),
                   Sink::of(y).part({i * split.inner, split.inner}));
    }
  });
  return y;
}

}  // namespace goldref
