// Files that hold a tensor's elements and nothing else: raw bytes, or the same bytes as words in hex.
#pragma once

#include <optional>
#include <string>

#include "goldref/tensor.h"
#include "io/files.h"

namespace goldref {

enum class FileFormat : std::uint8_t { Npy, Pb, Raw, Hex };

// Such as "npy", which is also the extension of the files that goldref writes.
std::string_view nameOf(FileFormat format);

// By the extension, if that is a known one.
std::optional<FileFormat> formatOfFile(const Path& path);

constexpr bool isMemoryImage(std::optional<FileFormat> format) {
  return format == FileFormat::Raw || format == FileFormat::Hex;
}

inline constexpr int kMaxWordBits = 1 << 16;
constexpr bool isWordWidth(Index bits) { return bits > 0 && bits <= kMaxWordBits && bits % 8 == 0; }

// How the elements lie in an image. By default, they are the bytes that a tensor's hash is of.
struct Encoding {
  int wordBits = 0;             // of a line of hex: a multiple of 8, or 0 for one element
  bool isPacked = false;        // types below a byte share bytes
  bool isChannelsLast = false;  // a tensor of rank 4 is stored as NHWC
};

// The bits in a line of hex.
int wordBitsOf(DType dtype, const Encoding& encoding);

// What an image does not say of itself.
struct Description {
  DType dtype = DType::Undefined;             // else unsigned integers: bytes, or as wide as the words
  std::optional<Shape> shape = std::nullopt;  // else of rank 1, and as long as the file
  Encoding encoding = {};
};

void writeImage(const Path& path, FileFormat format, const Tensor& tensor, const Encoding& encoding);
Tensor parseImage(std::string file, FileFormat format, Description description);

}  // namespace goldref
