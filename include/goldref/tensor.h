#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "goldref/dtype.h"
#include "goldref/export.h"

namespace goldref {

using Index = std::int64_t;
using Shape = std::vector<Index>;

// A dense row-major array. Copies share their elements.
class GOLDREF_API Tensor {
 public:
  Tensor() = default;

  // Allocates elements, which are uninitialised unless they are strings.
  Tensor(DType dtype, Shape shape);

  // Views memory of the caller's, aligned for the element type. goldref never writes to it. `owner`, if given, is
  // kept until the last view goes.
  static Tensor view(DType dtype, Shape shape, const void* data, const std::shared_ptr<const void>& owner = nullptr);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::size_t byteSize() const { return static_cast<std::size_t>(size_) * elementSize(dtype_); }

  [[nodiscard]] const void* data() const { return data_.get(); }
  [[nodiscard]] void* data() { return data_.get(); }

  // T must be the C++ type of the elements.
  template <class T>
  [[nodiscard]] std::span<const T> elements() const {
    return {static_cast<const T*>(data()), static_cast<std::size_t>(size_)};
  }
  template <class T>
  [[nodiscard]] std::span<T> elements() {
    return {static_cast<T*>(data()), static_cast<std::size_t>(size_)};
  }

  // The same elements under a shape of the same size.
  [[nodiscard]] Tensor reshaped(Shape shape) const;
  [[nodiscard]] Tensor clone() const;

  // Whether anything else can reach the elements: another Tensor, or the owner of viewed memory.
  [[nodiscard]] bool isShared() const { return isView_ || data_.use_count() > 1; }

 private:
  DType dtype_ = DType::Undefined;
  bool isView_ = false;
  Index size_ = 0;
  Shape shape_;
  std::shared_ptr<void> data_;
};

}  // namespace goldref
