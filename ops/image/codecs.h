// Decoders of image files. Each gives uint8 [height, width, 3] in RGB order without alpha, or nothing if the file is
// damaged. None prints.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "goldref/tensor.h"

namespace goldref {

using Bytes = std::span<const std::uint8_t>;
using Decoded = std::optional<Tensor>;

// Nothing for sizes that only a damaged header would give: none, or over 2^30 pixels.
inline Decoded blankImage(Index height, Index width) {
  if (height <= 0 || width <= 0 || height > (Index{1} << 30U) / width) return std::nullopt;
  return Tensor(DType::UInt8, {height, width, 3});
}

// A sample in [0, most], as the nearest in [0, 255]; halves go up.
constexpr std::uint8_t rescaled(Index sample, Index most) {
  return static_cast<std::uint8_t>((sample * 255 + most / 2) / most);
}

Decoded decodeBmp(Bytes file);
Decoded decodePnm(Bytes file);

// These load a library when they are first called.
Decoded decodeJpeg(Bytes file);
Decoded decodeJpeg2000(Bytes file);
Decoded decodePng(Bytes file);
Decoded decodeTiff(Bytes file);
Decoded decodeWebp(Bytes file);

}  // namespace goldref
