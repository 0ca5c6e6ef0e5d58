#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "goldref/export.h"

namespace goldref {

// The type of a tensor's elements.
enum class DType : std::uint8_t {
  Undefined,
  Bool,
  Int2,
  Int4,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt2,
  UInt4,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float4E2M1,
  Float6E2M3,
  Float6E3M2,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  String,
};

// The name that NumPy or ml_dtypes gives the type.
GOLDREF_API std::string_view nameOf(DType dtype);
GOLDREF_API std::optional<DType> dtypeNamed(std::string_view name);

// Bytes per element in a Tensor. A type below a byte takes one byte, with the upper bits zero; a string is a
// std::string.
GOLDREF_API std::size_t elementSize(DType dtype);

}  // namespace goldref
