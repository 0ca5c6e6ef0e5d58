// The formats of DequantizePacked, in which a block of bytes holds scales and a fixed number of codes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "goldref/tensor.h"

namespace goldref {

inline constexpr Index kLargestBlock = 256;  // in elements

struct BlockFormat {
  std::string_view name;
  Index elements;
  Index bytes;
  void (*decode)(const std::uint8_t* block, double* elements);  // each is a float32
};

std::span<const BlockFormat> blockFormats();

}  // namespace goldref
