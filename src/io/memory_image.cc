#include "io/memory_image.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/strided.h"
#include "io/hash.h"
#include "io/hex.h"
#include "io/raw.h"

namespace goldref {
namespace {

constexpr std::array kToChannelsLast{0, 2, 3, 1};
constexpr std::array kToChannelsFirst{0, 3, 1, 2};

// From one element to the next.
int strideBitsOf(DType dtype, const Encoding& encoding) {
  return encoding.isPacked ? bitWidth(dtype) : 8 * static_cast<int>(bytesOf(dtype));
}

std::string bytesOfStrings(const Tensor& tensor) {
  std::string bytes;
  forEachPiece(tensor, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

// Fewer than `wordBytes` may be left over.
Tensor parseStrings(std::string_view bytes, const std::optional<Shape>& shape, Index wordBytes) {
  const auto strings = std::make_shared<std::vector<std::string>>();
  while (shape ? std::ssize(*strings) < elementCount(*shape) : !bytes.empty()) {
    std::uint64_t length = 0;
    if (bytes.size() >= sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
    if (bytes.size() < sizeof length || length > bytes.size() - sizeof length)
      fail(Status::BadInput, "file.format", "string {} is cut short", strings->size());
    strings->emplace_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + length);
  }
  if (std::ssize(bytes) >= wordBytes)
    fail(Status::BadInput, "file.format", "{} bytes follow the last of {} strings", bytes.size(), strings->size());
  return Tensor::view(DType::String, shape.value_or(Shape{std::ssize(*strings)}), strings->data(), strings);
}

// For words of which nothing is known. Those that no integer holds are read as bytes.
void describeAsUnsigned(Description& description, const HexWords& words) {
  const Index digits = std::clamp<Index>(words.mostDigits(), 1, kMaxWordBits / 4);
  int& wordBits = description.encoding.wordBits;
  if (wordBits == 0) wordBits = static_cast<int>(roundUp(4 * digits, 8));
  description.dtype = DType::UInt8;
  for (const DType dtype : kUnsignedTypes.list()) {
    if (bitWidth(dtype) == wordBits) description.dtype = dtype;
  }
}

}  // namespace

std::string_view nameOf(FileFormat format) {
  return std::array{"npy", "pb", "raw", "hex"}.at(static_cast<std::size_t>(format));
}

std::optional<FileFormat> formatOfFile(const Path& path) {
  const Path extension = path.extension();
  if (extension == ".npy") return FileFormat::Npy;
  if (extension == ".pb") return FileFormat::Pb;
  if (extension == ".raw" || extension == ".bin") return FileFormat::Raw;
  if (extension == ".hex" || extension == ".mem" || extension == ".memh") return FileFormat::Hex;
  return std::nullopt;
}

int wordBitsOf(DType dtype, const Encoding& encoding) {
  if (encoding.wordBits != 0) return encoding.wordBits;
  if (dtype == DType::String) return 8;
  if (encoding.isPacked && bitWidth(dtype) < 8) return 8;
  return dtype == DType::Bool ? 1 : bitWidth(dtype);
}

void writeImage(const Path& path, FileFormat format, const Tensor& tensor, const Encoding& encoding) {
  const bool isTurned = encoding.isChannelsLast && tensor.rank() == 4;
  const Tensor stored = isTurned ? transposed(Workers::callerOnly(), tensor, kToChannelsLast) : tensor;
  std::string made;
  std::string_view bytes = bytesIn(stored);
  if (stored.dtype() == DType::String) {
    bytes = made = bytesOfStrings(stored);
  } else if (strideBitsOf(stored.dtype(), encoding) < 8) {
    bytes = made = pack(stored);
  }
  format == FileFormat::Hex ? writeHex(path, bytes, wordBitsOf(stored.dtype(), encoding)) : writeFile(path, {bytes});
}

Tensor parseImage(std::string file, FileFormat format, Description description) {
  auto& [dtype, shape, encoding] = description;
  int wordBits = 8;
  if (format == FileFormat::Hex) {
    const HexWords words(file);
    if (dtype == DType::Undefined) describeAsUnsigned(description, words);
    wordBits = wordBitsOf(dtype, encoding);
    file = words.bytes(wordBits, kAllSignedTypes.contains(dtype) && wordBits == bitWidth(dtype));
  }
  if (dtype == DType::Undefined) dtype = DType::UInt8;
  const Index wordBytes = ceilDivide(wordBits, 8);
  const bool isTurned = encoding.isChannelsLast && shape && shape->size() == 4;
  if (isTurned) std::rotate(shape->begin() + 1, shape->begin() + 2, shape->end());
  const auto inModelOrder = [&](const Tensor& stored) {
    return isTurned ? transposed(Workers::callerOnly(), stored, kToChannelsFirst) : stored;
  };
  if (dtype == DType::String) return inModelOrder(parseStrings(file, shape, wordBytes));

  const int strideBits = strideBitsOf(dtype, encoding);
  if (!shape) shape = {8 * std::ssize(file) / strideBits};
  const Index needed = packedSize(elementCount(*shape), strideBits);
  if (roundUp(needed, wordBytes) != std::ssize(file)) {
    fail(Status::BadInput, "file.format", "{}{} takes {} {}, but the file holds {}", dtype, toText(*shape),
         ceilDivide(needed, wordBytes), format == FileFormat::Hex ? fmt::format("words of {} bits", wordBits) : "bytes",
         std::ssize(file) / wordBytes);
  }
  const auto owner = std::make_shared<std::string>(std::move(file));
  return inModelOrder(unpack(dtype, *shape, strideBits, std::string_view(*owner).substr(0, needed), owner));
}

}  // namespace goldref
