#include "ops/sequence/parts.h"

#include "core/strided.h"

namespace goldref {
namespace {

// Each part is seen as [outer, rest], and takes the next columns of the result.
Tensor joined(const Workers& workers, std::span<const Value> parts, int axis, Shape shape) {
  Tensor whole(parts.front().tensor().dtype(), std::move(shape));
  if (whole.size() == 0) return whole;
  const Index rows = splitAround(whole.shape(), axis, axis).outer;
  Layout place{{whole.size() / rows, 1}};
  for (const Value& part : parts) {
    const Index columns = part.tensor().size() / rows;
    copyStrided(workers, {rows, columns}, part.tensor(), {{columns, 1}}, whole, place);
    place.offset += columns;
  }
  return whole;
}

}  // namespace

Tensor partOf(const Workers& workers, const Tensor& whole, int axis, Range range) {
  Shape shape = whole.shape();
  if (std::exchange(shape[axis], range.count) == range.count) return whole;
  Tensor part(whole.dtype(), std::move(shape));
  Layout place{rowMajorStrides(whole.shape())};
  place.offset = range.begin * place.strides[axis];
  gatherStrided(workers, whole, place, part);
  return part;
}

Tensor sliceOf(const Workers& workers, const Tensor& whole, int axis, Index position) {
  return partOf(workers, whole, axis, {position, 1}).reshaped(withoutAxis(whole.shape(), axis));
}

Tensor concatenated(const Workers& workers, std::span<const Value> parts, int axis) {
  Shape shape = parts.front().tensor().shape();
  for (const Value& part : parts.subspan(1)) shape[axis] = checkedAdd(shape[axis], part.tensor().shape()[axis]);
  return joined(workers, parts, axis, std::move(shape));
}

Tensor stacked(const Workers& workers, std::span<const Value> parts, int axis) {
  return joined(workers, parts, axis, withAxis(parts.front().tensor().shape(), axis, std::ssize(parts)));
}

Tensor truthTensor(bool truth) {
  Tensor tensor(DType::Bool, {});
  tensor.elements<bool>()[0] = truth;
  return tensor;
}

}  // namespace goldref
