// BMP and the portable maps. No kept library reads just these, and their pixels are barely encoded.
#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "core/shape.h"
#include "core/strided.h"
#include "ops/image/codecs.h"

namespace goldref {
namespace {

// Reading past the end gives zeros, and is remembered.
class Reader {
 public:
  explicit Reader(Bytes file) : file_(file) {}

  [[nodiscard]] bool overran() const { return overran_; }
  [[nodiscard]] Index left() const { return std::ssize(file_) - position; }
  [[nodiscard]] char peek() const { return left() > 0 ? static_cast<char>(file_[position]) : '\0'; }

  std::uint8_t byte() {
    overran_ = overran_ || left() <= 0;
    return overran_ ? 0 : file_[position++];
  }

  std::uint32_t littleEndian(int bytes) {
    std::uint32_t number = 0;
    for (int i = 0; i < bytes; ++i) number |= std::uint32_t{byte()} << (8 * i);
    return number;
  }

  // Sample i of a row, of `bits` <= 8 each and highest first. They must be read in order.
  std::uint32_t packed(Index i, int bits) {
    const auto used = static_cast<int>(i * bits % 8);
    if (used == 0) packed_ = byte();
    return packed_ >> (8 - bits - used) & ((1U << bits) - 1);
  }

  // A decimal number after any spaces and comments, or -1.
  Index decimal(int mostDigits = 10) {
    for (bool inComment = false; left() > 0; ++position) {
      inComment = peek() == '#' || (inComment && peek() != '\n' && peek() != '\r');
      if (!inComment && !std::string_view(" \t\n\v\f\r").contains(peek())) break;
    }
    Index number = -1;
    for (; mostDigits > 0 && peek() >= '0' && peek() <= '9'; --mostDigits)
      number = 10 * std::max<Index>(number, 0) + byte() - '0';
    return number;
  }

  Index position = 0;

 private:
  Bytes file_;
  std::uint32_t packed_ = 0;
  bool overran_ = false;
};

class Bmp {
 public:
  explicit Bmp(Bytes file) : in_(file) {
    constexpr Index kFileHeaderBytes = 14;
    in_.position = 10;
    const Index pixelsAt = in_.littleEndian(4);
    const Index headerBytes = in_.littleEndian(4);
    const bool isOs2 = headerBytes == 12;
    width_ = static_cast<std::int32_t>(in_.littleEndian(isOs2 ? 2 : 4));
    height_ = static_cast<std::int32_t>(in_.littleEndian(isOs2 ? 2 : 4));
    in_.position += 2;
    bits_ = static_cast<int>(in_.littleEndian(2));
    Index colours = 0;
    if (!isOs2) {
      compression_ = in_.littleEndian(4);
      in_.position += 12;
      colours = in_.littleEndian(4);
      in_.position += 4;
    }
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f};
    if (hasMasks()) std::ranges::generate(masks_, [&] { return in_.littleEndian(4); });
    in_.position = kFileHeaderBytes + headerBytes;
    for (Index i = 0; bits_ <= 8 && i < (1 << bits_) && (colours == 0 || i < colours); ++i)
      palette_[i] = in_.littleEndian(isOs2 ? 3 : 4);
    in_.position = pixelsAt;
    isSound_ = isOs2 || headerBytes >= 40;
  }

  Decoded decode() {
    const bool isPlain =
        compression_ == 0 && (bits_ == 24 || (std::has_single_bit(static_cast<unsigned>(bits_)) && bits_ <= 32));
    const bool hasRuns = (compression_ == 1 && bits_ == 8) || (compression_ == 2 && bits_ == 4);
    if (!isSound_ || !(isPlain || hasRuns || hasMasks())) return std::nullopt;
    image_ = blankImage(std::abs(height_), width_);
    if (!image_) return std::nullopt;
    if (hasRuns) {
      readRuns();
    } else {
      readRows();
    }
    return in_.overran() ? std::nullopt : image_;
  }

 private:
  [[nodiscard]] bool hasMasks() const {
    return (compression_ == 3 || compression_ == 6) && (bits_ == 16 || bits_ == 32);
  }

  // Rows are stored from the bottom, unless the height is negative. Runs may reach outside the image.
  void put(Index row, Index column, std::uint32_t pixel) {
    if (row >= std::abs(height_) || column >= width_) return;
    const std::uint32_t colour = bits_ <= 8 ? palette_[pixel] : pixel;
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
    std::uint8_t* out =
        &image_->elements<std::uint8_t>()[((height_ < 0 ? row : height_ - 1 - row) * width_ + column) * 3];
    for (const std::uint32_t mask : masks_) *out++ = mask == 0 ? 0 : rescaled(colour & mask, mask);
  }

  void readRows() {
    const Index first = in_.position;
    for (Index row = 0; row < std::abs(height_) && !in_.overran(); ++row) {
      in_.position = first + row * ceilDivide(width_ * bits_, 32) * 4;
      for (Index column = 0; column < width_ && !in_.overran(); ++column)
        put(row, column, bits_ <= 8 ? in_.packed(column, bits_) : in_.littleEndian(bits_ / 8));
    }
  }

  // Pixels that the runs skip are black.
  void readRuns() {
    enum Escape : std::uint8_t { EndOfRow, EndOfImage, Skip };
    clear(*image_);  // NOLINT(bugprone-unchecked-optional-access)
    for (Index row = 0, column = 0; row < std::abs(height_) && !in_.overran();) {
      const Index count = in_.byte();
      const std::uint32_t value = in_.byte();
      if (count > 0) {
        for (Index i = 0; i < count; ++i) put(row, column++, bits_ == 8 ? value : i % 2 == 0 ? value / 16 : value % 16);
      } else if (value == EndOfImage) {
        return;
      } else if (value == EndOfRow) {
        column = 0;
        ++row;
      } else if (value == Skip) {
        column += in_.byte();
        row += in_.byte();
      } else {
        for (Index i = 0; i < value; ++i) put(row, column++, in_.packed(i, bits_));
        in_.position += ceilDivide(Index{value} * bits_, 8) % 2;
      }
    }
  }

  Reader in_;
  bool isSound_;
  Index width_;
  Index height_;
  int bits_;
  std::uint32_t compression_ = 0;
  std::array<std::uint32_t, 3> masks_{0xff0000, 0xff00, 0xff};
  std::array<std::uint32_t, 256> palette_{};
  Decoded image_;
};

}  // namespace

Decoded decodeBmp(Bytes file) { return Bmp(file).decode(); }

// P1 to P3 are bits, grays and colours in decimal, and P4 to P6 the same in binary.
Decoded decodePnm(Bytes file) {
  Reader in(file);
  in.position = 1;
  const int kind = in.byte() - '1';
  if (kind < 0 || kind > 5) return std::nullopt;
  const bool isText = kind < 3;
  const bool isBits = kind % 3 == 0;
  const Index channels = kind % 3 == 2 ? 3 : 1;
  const Index width = in.decimal();
  const Index height = in.decimal();
  const Index most = isBits ? 1 : in.decimal();
  Decoded image = blankImage(height, width);
  if (!image || most < 1 || most > 0xffff) return std::nullopt;
  if (!isText) in.byte();  // one space ends the header

  const auto read = [&](Index column) -> Index {
    if (isText) return isBits ? in.decimal(1) : in.decimal();
    if (isBits) return in.packed(column, 1);
    const Index first = in.byte();
    return most > 0xff ? first * 256 + in.byte() : first;
  };
  std::uint8_t* out = image->elements<std::uint8_t>().data();
  for (Index row = 0; row < height; ++row) {
    for (Index i = 0; i < width * channels; ++i) {
      const Index sample = read(i);
      if (sample < 0 || sample > most || in.overran()) return std::nullopt;
      out = std::fill_n(out, 3 / channels, rescaled(isBits ? 1 - sample : sample, most));
    }
  }
  return image;
}

}  // namespace goldref
