#include "goldref/tensor.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/memory.h"
#include "core/shape.h"

namespace goldref {
namespace {

Index checkedSize(DType dtype, const Shape& shape) {
  if (shape.size() > kMaxRank) {
    fail(Status::Unsupported, "limit.rank", "rank {} is above the limit of {}", shape.size(), kMaxRank);
  }
  if (!kAllTypes.contains(dtype)) fail(Status::BadInput, "tensor.dtype", "a tensor needs an element type");
  if (std::ranges::any_of(shape, [](Index length) { return length < 0; })) {
    fail(Status::Invalid, "tensor.shape", "shape {} has a negative dimension", toText(shape));
  }
  const Index size = elementCount(shape);
  checkedMultiply(size, static_cast<Index>(elementSize(dtype)));
  return size;
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape) : dtype_(dtype), size_(checkedSize(dtype, shape)), shape_(std::move(shape)) {
  data_ = dtype == DType::String ? std::make_shared<std::string[]>(size_) : allocate(byteSize());
}

Tensor Tensor::view(DType dtype, Shape shape, const void* data, const std::shared_ptr<const void>& owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.isView_ = true;
  tensor.size_ = checkedSize(dtype, shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = {owner, const_cast<void*>(data)};  // NOLINT(*-const-cast): operators only write what they allocate
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (checkedSize(dtype_, shape) != size_) {
    fail(Status::BadInput, "tensor.reshape", "cannot view shape {} as {}", toText(shape_), toText(shape));
  }
  Tensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::clone() const {
  Tensor copy(dtype_, shape_);
  visitWidth(dtype_,
             [&]<class E>(std::type_identity<E>) { std::ranges::copy(elements<E>(), copy.elements<E>().begin()); });
  return copy;
}

}  // namespace goldref
