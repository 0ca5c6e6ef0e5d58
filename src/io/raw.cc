#include "io/raw.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/shape.h"
#include "io/hash.h"

namespace goldref {

Index packedSize(Index count, int bitsPerElement) { return ceilDivide(checkedMultiply(count, bitsPerElement), 8); }

Tensor unpack(DType dtype, Shape shape, int bitsPerElement, std::string_view bytes,
              const std::shared_ptr<const void>& owner) {
  const unsigned largest = dtype == DType::Bool ? 1 : (1U << std::min(bitWidth(dtype), 8)) - 1;
  const auto byteAt = [&](std::size_t i) -> unsigned {
    return i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0;
  };
  const bool isPlain =
      bitsPerElement >= 8 &&
      (largest == 0xff || std::ranges::all_of(bytes, [&](std::uint8_t byte) { return byte <= largest; }));
  const bool isAligned = std::bit_cast<std::uintptr_t>(bytes.data()) % std::min<Index>(bytesOf(dtype), 8) == 0;
  if (isPlain && isAligned && !bytes.empty()) return Tensor::view(dtype, std::move(shape), bytes.data(), owner);

  Tensor tensor(dtype, std::move(shape));
  if (isPlain) {
    std::ranges::copy(bytes, static_cast<char*>(tensor.data()));
    return tensor;
  }
  for (std::size_t bit = 0; std::uint8_t& element : tensor.elements<std::uint8_t>()) {
    const unsigned code = (byteAt(bit / 8) | byteAt(bit / 8 + 1) << 8U) >> bit % 8;
    element = dtype == DType::Bool ? std::min(byteAt(bit / 8), 1U) : code & largest;
    bit += bitsPerElement;
  }
  return tensor;
}

Shape shapeOf(const goldref_tensor& tensor, std::string_view name) {
  if (tensor.rank < 0 || tensor.rank > kMaxRank || (tensor.rank > 0 && tensor.shape == nullptr)) {
    fail(Status::BadInput, "usage.argument", "tensor '{}' needs a rank from 0 to {}, and a shape", name, kMaxRank);
  }
  return {tensor.shape, tensor.shape + tensor.rank};
}

Tensor adopt(const goldref_tensor& tensor, std::string_view name) {
  const DType dtype = dtypeOfCode(tensor.dtype);
  if (dtype == DType::Undefined)
    fail(Status::BadInput, "usage.argument", "tensor '{}' has the unknown dtype {}", name, tensor.dtype);
  const Tensor described = Tensor::view(dtype, shapeOf(tensor, name), tensor.data);
  if (tensor.data == nullptr && described.size() > 0)
    fail(Status::BadInput, "usage.argument", "tensor '{}' has no data", name);
  if (dtype != DType::String) return adopt(dtype, described.shape(), bytesIn(described), nullptr);
  Tensor strings(dtype, described.shape());
  std::ranges::transform(described.elements<goldref_string>(), strings.elements<std::string>().begin(),
                         [](const goldref_string& text) { return std::string(text.data, text.data + text.size); });
  return strings;
}

std::string pack(const Tensor& tensor) {
  const int width = bitWidth(tensor.dtype());
  if (width >= 8) return std::string(bytesIn(tensor));
  std::string bytes(packedSize(tensor.size(), width) + 1, '\0');
  for (std::size_t bit = 0; const unsigned code : tensor.elements<std::uint8_t>()) {
    bytes[bit / 8] = static_cast<char>(static_cast<std::uint8_t>(bytes[bit / 8]) | code << bit % 8);
    bytes[bit / 8 + 1] = static_cast<char>(code << bit % 8 >> 8U);
    bit += width;
  }
  bytes.pop_back();
  return bytes;
}

}  // namespace goldref
