#include "ops/indexing/addressing.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/movement/slices.h"

namespace goldref {
namespace {

constexpr Index kBatch = 512;

// Calls visit(pointer to the indices).
template <class Visit>
void visitIndices(const Tensor& indices, const Visit& visit) {
  visitDType<DTypeSet{DType::Int32, DType::Int64}>(
      indices.dtype(), [&]<DType T>(DTypeTag<T>) { visit(indices.elements<Storage<T>>().data()); });
}

Index wrapIndex(Index index, Index length) { return index + (index < 0 ? length : 0); }

// Input 1 holds tuples that index `count` axes of input 0, from `first` on.
void checkIndexValues(Validation& v, int first, int count, std::string_view rule) {
  const Value* const known = v.value(1);
  for (int axis = first; known != nullptr && axis < first + count; ++axis) {
    if (!v.input(0)[axis].isKnown()) continue;
    const Index length = *v.input(0)[axis];
    visitIndices(known->tensor(), [&, size = known->tensor().size()](const auto* indices) {
      for (Index i = axis - first; i < size; i += count) {
        if (indices[i] >= -length && indices[i] < length) [[likely]]
          continue;
        fail(Status::Invalid, rule, "index {} is outside [{}, {}] on axis {}", indices[i], -length, length - 1, axis);
      }
    });
  }
}

}  // namespace

void checkElementIndices(Validation& v, Index axis, std::string_view valueRule) {
  const TensorInfo& x = v.input(0);
  const TensorInfo& indices = v.input(1);
  if (!x.hasRank()) return;
  const int along = checkedAxis(axis, x.rank());
  require(indices.mayHaveRank(x.rank()), "indices.shape", "indices {} must have the rank of data {}",
          indices.shapeText(), x.shapeText());
  for (int i = 0; indices.hasRank() && i < x.rank(); ++i) {
    if (i != along && x[i].isKnown() && indices[i].isKnown() && *indices[i] > *x[i]) {
      fail(Status::Invalid, "indices.shape", "indices {} reach past data {} on axis {}", indices.shapeText(),
           x.shapeText(), i);
    }
  }
  checkIndexValues(v, along, 1, valueRule);
}

std::optional<Dims> checkedTuples(Validation& v, Index batchAxes, Index shortest, std::string_view valueRule) {
  const TensorInfo& x = v.input(0);
  const TensorInfo& indices = v.input(1);
  requireDataRank(v, 1);
  require(!indices.hasRank() || indices.rank() > 0, "indices.shape", "indices must not be a scalar");
  if (!x.hasRank() || !indices.hasRank()) return std::nullopt;
  require(batchAxes < std::min(x.rank(), indices.rank()) &&
              mayBeEqual(std::span(x.dims()).first(batchAxes), std::span(indices.dims()).first(batchAxes)),
          "gather.batch", "data {} and indices {} must share {} leading dimensions, and each have more", x.shapeText(),
          indices.shapeText(), batchAxes);
  const Dim length = indices.dims().back();
  if (!length.isKnown()) return std::nullopt;
  require(*length >= shortest && *length <= x.rank() - batchAxes, "indices.shape",
          "the last dimension of indices {} must be in [{}, {}] for data {}", indices.shapeText(), shortest,
          x.rank() - batchAxes, x.shapeText());
  checkIndexValues(v, static_cast<int>(batchAxes), static_cast<int>(*length), valueRule);
  Dims shape(indices.dims().begin(), indices.dims().end() - 1);
  shape.insert(shape.end(), x.dims().begin() + batchAxes + *length, x.dims().end());
  return shape;
}

AddressedSlices addressElements(const Tensor& x, const Tensor& indices, Index axis) {
  const int along = wrapAxis(axis, x.rank());
  std::array layouts{Layout{rowMajorStrides(indices.shape())}, Layout{rowMajorStrides(x.shape())}};
  const Index stride = std::exchange(layouts[1].strides[along], 0);
  const Index length = x.shape()[along];
  return {1, [&indices, layouts, stride, length](const Workers& workers, AddressedSlices::Visit visit) {
            visitIndices(indices, [&](const auto* all) {
              forEachRun(workers, indices.shape(), layouts, 3, [&](const Run& run) {
                std::array<Index, kBatch> offsets;
                for (const Range batch : chunksOf({run.offsets[0], run.count}, kBatch)) {
                  const Index step = run.steps[1];
                  const Index first = run.offsets[1] + (batch.begin - run.offsets[0]) * step;
                  for (Index i = 0; i < batch.count; ++i) {
                    offsets[i] = first + i * step + wrapIndex(all[batch.begin + i], length) * stride;
                  }
                  visit(batch, offsets.data());
                }
              });
            });
          }};
}

AddressedSlices addressTuples(const Tensor& x, const Tensor& indices, int batchAxes) {
  const AxisSplit tuples = splitAround(indices.shape(), batchAxes, indices.rank() - 1);
  const std::span<const Index> lengths = std::span(x.shape()).subspan(batchAxes, tuples.inner);
  const Index size = elementCount(std::span(x.shape()).subspan(batchAxes + tuples.inner));
  return {size, [&indices, tuples, lengths, size](const Workers& workers, AddressedSlices::Visit visit) {
            visitIndices(indices, [&](const auto* all) {
              workers.share(tuples.outer * tuples.length, 8 + static_cast<double>(size) / 4, [&](Range part) {
                std::array<Index, kBatch> offsets;
                const auto* index = all + part.begin * tuples.inner;
                for (const Range batch : chunksOf(part, kBatch)) {
                  for (Index i = 0; i < batch.count; ++i) {
                    Index slice = tuples.outer == 1 ? 0 : (batch.begin + i) / tuples.length;
                    for (const Index length : lengths) slice = slice * length + wrapIndex(*index++, length);
                    offsets[i] = slice * size;
                  }
                  visit(batch, offsets.data());
                }
              });
            });
          }};
}

}  // namespace goldref
