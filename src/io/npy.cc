#include "io/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <numeric>

#include "core/dtypes.h"
#include "core/fail.h"
#include "core/strided.h"
#include "io/hash.h"
#include "io/raw.h"

namespace goldref {
namespace {

// NumPy's letter for the kind of a type.
char kindOf(DType dtype) {
  if (dtype == DType::Bool) return 'b';
  if (kSignedTypes.contains(dtype)) return 'i';
  if (kUnsignedTypes.contains(dtype)) return 'u';
  if (dtype == DType::Complex64 || dtype == DType::Complex128) return 'c';
  return kFloatTypes.contains(dtype) && dtype != DType::BFloat16 ? 'f' : 'V';
}

void requireWellFormed(bool holds) {
  if (!holds) fail(Status::BadInput, "file.format", "the .npy header is cut short or malformed");
}

struct Header {
  explicit Header(std::string_view text) {
    const auto valueOf = [&](std::string_view key) {
      const std::size_t start = text.find_first_not_of("'\": ", std::min(text.find(key), text.size()) + key.size());
      requireWellFormed(start != std::string_view::npos);
      return text.substr(start);
    };
    const std::string_view type = valueOf("descr");
    descr = type.substr(0, type.find_first_of("'\""));
    requireWellFormed(descr.size() >= 2);
    std::from_chars(descr.data() + 2, descr.data() + descr.size(), width);
    isColumnMajor = valueOf("fortran_order").starts_with("True");

    std::string_view sizes = valueOf("shape");
    while (!(sizes = sizes.substr(std::min(sizes.find_first_not_of("(, L"), sizes.size()))).starts_with(')')) {
      const auto [end, error] = std::from_chars(sizes.data(), sizes.data() + sizes.size(), shape.emplace_back());
      requireWellFormed(error == std::errc() && shape.back() >= 0);
      sizes.remove_prefix(end - sizes.data());
    }
  }

  [[nodiscard]] char kind() const { return descr[1]; }
  [[nodiscard]] Index itemBytes() const { return checkedMultiply(width, kind() == 'U' ? 4 : 1); }

  [[nodiscard]] DType dtype(DType expected) const {
    if ((kind() == 'U' || kind() == 'S') && width > 0) return DType::String;
    const bool isVoid = kind() == 'V' || (kind() == 'f' && width == 1);
    for (const DType type : kAllTypes.list()) {
      if (type == DType::String || bytesOf(type) != width) continue;
      if (isVoid ? kindOf(type) == 'V' && (type == expected || width == 2) : kindOf(type) == kind()) return type;
    }
    fail(Status::BadInput, "file.format", "cannot read elements of the NumPy type '{}' as {}{}", descr, expected,
         kind() == 'O' ? ": save the array with a numeric or string dtype, not as objects" : "");
  }

  std::string_view descr;  // such as "<f4"
  Index width = 0;
  bool isColumnMajor;
  Shape shape;
};

// A path is the standard library's one converter between UTF-8 and UTF-32.
Tensor stringsOf(const Header& header, Shape shape, std::string_view bytes) {
  Tensor tensor(DType::String, std::move(shape));
  for (std::string& text : tensor.elements<std::string>()) {
    text = bytes.substr(0, header.itemBytes());
    bytes.remove_prefix(text.size());
    if (header.kind() == 'U') {
      std::u32string wide(header.width, 0);
      std::memcpy(wide.data(), text.data(), text.size());
      text = Path(wide).string();
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return tensor;
}

void write(const Path& path, std::string_view descr, const Shape& shape, std::string_view elements) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  const std::string versionAndLength{1, 0, static_cast<char>(header.size() % 256),
                                     static_cast<char>(header.size() / 256)};
  writeFile(path, {kNpyMagic, versionAndLength, header, elements});
}

}  // namespace

Tensor parseNpy(std::string file, DType expected) {
  const auto owner = std::make_shared<std::string>(std::move(file));
  requireWellFormed(owner->size() >= 12);
  const std::size_t headerStart = (*owner)[6] == 1 ? 10 : 12;
  std::size_t headerLength = 0;
  std::memcpy(&headerLength, &(*owner)[8], headerStart - 8);
  requireWellFormed(headerStart + headerLength <= owner->size());
  const Header header(std::string_view(*owner).substr(headerStart, headerLength));
  const DType dtype = header.dtype(expected);

  const std::span elements = std::span(*owner).subspan(headerStart + headerLength);
  const Index needed = checkedMultiply(elementCount(header.shape), header.itemBytes());
  if (std::ssize(elements) != needed) {
    fail(Status::BadInput, "file.format", "{}{} takes {} bytes, but the file holds {}{}", dtype, toText(header.shape),
         needed, elements.size(), std::ssize(elements) < needed ? ": it is truncated" : "");
  }
  if (header.descr[0] == '>') {
    const Index word = header.kind() == 'U' ? 4 : header.width / (header.kind() == 'c' ? 2 : 1);
    for (const Range item : chunksOf({0, needed}, word)) std::ranges::reverse(elements.subspan(item.begin, word));
  }

  Shape stored = header.shape;
  if (header.isColumnMajor) std::ranges::reverse(stored);
  const std::string_view bytes(elements.data(), elements.size());
  Tensor tensor = dtype == DType::String ? stringsOf(header, stored, bytes) : adopt(dtype, stored, bytes, owner);
  if (!header.isColumnMajor) return tensor;
  std::vector<int> order(stored.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return transposed(Workers::callerOnly(), tensor, order);
}

void writeNpy(const Path& path, const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype != DType::String) {
    const std::string descr = fmt::format("{}{}{}", bytesOf(dtype) == 1 ? '|' : '<', kindOf(dtype), bytesOf(dtype));
    return write(path, descr, tensor.shape(), bytesIn(tensor));
  }
  std::vector<std::u32string> texts;
  std::size_t width = 1;
  for (const std::string& text : tensor.elements<std::string>()) {
    if (text.ends_with('\0'))
      fail(Status::BadInput, "file.write", "an .npy file cannot hold a string that ends in NUL: use --format pb");
    width = std::max(width, texts.emplace_back(Path(text).u32string()).size());
  }
  std::string bytes(4 * width * texts.size(), '\0');
  for (std::size_t i = 0; i < texts.size(); ++i)
    std::memcpy(&bytes[4 * width * i], texts[i].data(), 4 * texts[i].size());
  write(path, fmt::format("<U{}", width), tensor.shape(), bytes);
}

}  // namespace goldref
