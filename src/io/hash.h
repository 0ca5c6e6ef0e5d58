// SHA-256, in hexadecimal.
#pragma once

#include <string>

#include "core/function_ref.h"
#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

// The elements in row-major order, little-endian. A string is an 8-byte length and its bytes.
void forEachPiece(const Tensor& tensor, FunctionRef<void(std::string_view)> visit);

// Of those pieces.
std::string hashOf(const Tensor& tensor);

std::string hashOfFile(const Path& path);

inline std::string_view bytesIn(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.byteSize()};
}

}  // namespace goldref
