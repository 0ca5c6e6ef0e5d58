// Views of a tensor's elements whose type is a run-time value, so that kernels are compiled once, not once per dtype.
#pragma once

#include <cstddef>

#include "core/dtypes.h"
#include "core/shape.h"
#include "goldref/tensor.h"

namespace goldref {

// Numbers to read: number i is data[i * stride], or data[offsets[i]] if there are offsets.
struct Source {
  DType dtype = DType::Undefined;
  const void* data = nullptr;
  Index stride = 1;
  const Index* offsets = nullptr;

  static Source of(const Tensor& tensor, Index offset = 0, Index stride = 1) {
    return Source{tensor.dtype(), tensor.data(), stride}.shifted(offset);
  }

  // Every number `elements` further on in memory.
  [[nodiscard]] Source shifted(Index elements) const {
    return {dtype, static_cast<const std::byte*>(data) + elements * bytesOf(dtype), stride, offsets};
  }

  // The numbers from `first` on.
  [[nodiscard]] Source from(Index first) const {
    return offsets != nullptr ? Source{dtype, data, stride, offsets + first} : shifted(first * stride);
  }

  [[nodiscard]] bool isUniform() const { return stride == 0 && offsets == nullptr; }
  [[nodiscard]] bool isConsecutive() const { return stride == 1 && offsets == nullptr; }
  [[nodiscard]] const void* addressOf(Index i) const {
    return shifted(offsets != nullptr ? offsets[i] : i * stride).data;
  }

  template <class E>
  [[nodiscard]] const E& at(Index i) const {
    return static_cast<const E*>(data)[offsets != nullptr ? offsets[i] : i * stride];
  }
};

// Consecutive elements to write.
struct Sink {
  DType dtype = DType::Undefined;
  void* data = nullptr;
  Index count = 0;

  static Sink of(Tensor& tensor) { return {tensor.dtype(), tensor.data(), tensor.size()}; }

  [[nodiscard]] Sink part(Range range) const {
    return {dtype, static_cast<std::byte*>(data) + range.begin * bytesOf(dtype), range.count};
  }

  template <class E>
  [[nodiscard]] E& at(Index i) const {
    return static_cast<E*>(data)[i];
  }
};

}  // namespace goldref
