// Tensors as packed little-endian bytes. Types below a byte fill each byte from its lowest bit.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "goldref/c_types.h"
#include "goldref/tensor.h"

namespace goldref {

Index packedSize(Index count, int bitsPerElement);

// `bytes` has the packed size. They are viewed, not copied, if they are laid out as a Tensor's are.
Tensor unpack(DType dtype, Shape shape, int bitsPerElement, std::string_view bytes,
              const std::shared_ptr<const void>& owner);

std::string pack(const Tensor& tensor);

// Reads memory that holds one element per byte or more, where a bool may be any byte and the bits above a narrower
// type may be anything.
inline Tensor adopt(DType dtype, Shape shape, std::string_view bytes, const std::shared_ptr<const void>& owner) {
  return unpack(dtype, std::move(shape), 8 * static_cast<int>(elementSize(dtype)), bytes, owner);
}

// Checks a tensor that a C caller describes, and views its elements if it can. `name` is for the message.
Shape shapeOf(const goldref_tensor& tensor, std::string_view name);
Tensor adopt(const goldref_tensor& tensor, std::string_view name);

}  // namespace goldref
