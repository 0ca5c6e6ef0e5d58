// Each format reads a block's scales, and returns element i as a function of i. Every operation is rounded to float32.
#include "ops/packed/block_formats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "numeric/convert.h"

namespace goldref {
namespace {

// Offsets count bytes. Bytes and bits start with the lowest.
struct Block {
  [[nodiscard]] int byte(int offset) const { return bytes[offset]; }
  [[nodiscard]] int signedByte(int offset) const { return (byte(offset) ^ 128) - 128; }
  [[nodiscard]] int word(int offset) const { return byte(offset) | byte(offset + 1) << 8; }
  [[nodiscard]] std::uint32_t longWord(int offset) const {
    return word(offset) | static_cast<std::uint32_t>(word(offset + 2)) << 16U;
  }
  [[nodiscard]] float half(int offset) const { return halfOf(word(offset)); }

  // Field i of an array that fills the lowest `bits` of `run` bytes, then their next `bits`, and so on.
  [[nodiscard]] int field(int offset, int bits, int i, int run = 1) const {
    const int perRun = 8 / bits * run;
    return bitsOf(byte(offset + i / perRun * run + i % run), i % perRun / run * bits, bits);
  }

  static int bitsOf(std::uint32_t number, int first, int count) { return number >> first & ((1U << count) - 1); }
  static float halfOf(std::uint16_t bits) { return static_cast<float>(widened({DType::Float16, &bits}, 0)); }

  const std::uint8_t* bytes;
};

// Rows of `width` numbers. Each is an index of `bits` bits into `levels`, and they are packed into hexadecimal bytes.
struct Codebook {
  [[nodiscard]] constexpr Index rows() const { return std::ssize(digits) * 4 / bits / width; }

  [[nodiscard]] int at(int row, int column) const {
    const int bit = (row * width + column) * bits;
    const char digit = digits[bit / 4 ^ 1];  // a byte's high digit comes first
    return levels[Block::bitsOf(digit <= '9' ? digit - '0' : digit - 'a' + 10, bit % 4, bits)];
  }

  int width;
  std::array<int, 8> levels;
  int bits;
  std::string_view digits;
};

#include "gguf_codebooks.inc"

static_assert(kIq2xxs.rows() == 256 && kIq2xs.rows() == 512 && kIq2s.rows() == 1024);
static_assert(kIq3xxs.rows() == 256 && kIq3s.rows() == 512 && kIq1s.rows() == 2048);

constexpr std::array kNonLinearLevels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

// Twice a float4_e2m1. Both of its zeros are +0.
int doubledFloat4(int code) {
  static constexpr std::array kSizes{0, 1, 2, 3, 4, 6, 8, 12};
  return code < 8 ? kSizes[code] : -kSizes[code - 8];
}

// Half of a float8_e4m3 whose sign bit is ignored. The positive NaN stands for 0, and the other is a number.
float halvedFloat8(int code) {
  const int exponent = Block::bitsOf(code, 3, 4);
  const int significand = code % 8 + (exponent == 0 ? 0 : 8);
  return code == 127 ? 0 : std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 11);
}

// 32 codes of five bits: the highest bits, and then the nibbles.
int fiveBits(Block b, int offset, int i) { return b.field(offset + 4, 4, i, 16) + 16 * b.field(offset, 1, i); }

// Eight groups of 32, each with a scale and a minimum of six bits. The last four of either are split.
auto withSixBitScales(Block b, auto codeOf) {
  const auto factor = [b](int group, int kind) {
    const int lead = b.byte(4 + 4 * kind + group % 4);
    return group < 4 ? lead % 64 : lead / 64 * 16 + b.field(8 + group, 4, kind);
  };
  return [=, d = b.half(0), m = b.half(2)](int i) { return d * factor(i / 32, 0) * codeOf(i) - m * factor(i / 32, 1); };
}

// Five digits of base 3 share a byte, as a fraction of 256. The last four bytes have four each.
int ternaryDigit(Block b, int i) {
  static constexpr std::array kPowers{1, 3, 9, 27, 81};
  const auto digit = [&](int offset, int run, int n) {
    return b.byte(offset + n % run) * kPowers[n / run] % 256 * 3 / 256;
  };
  if (i < 160) return digit(0, 32, i);
  return i < 240 ? digit(32, 16, i - 160) : digit(48, 4, i - 240);
}

// Eight elements share a byte of signs.
int signOf(int signs, int i) { return 1 - 2 * Block::bitsOf(signs, i % 8, 1); }

// An even number of the eight is negative, so seven signs tell the last.
int withParity(int signs) { return signs + std::popcount(static_cast<unsigned>(signs)) % 2 * 128; }

// A long word for 32 elements: four times seven signs, and a scale.
int signIn(std::uint32_t group, int i) { return signOf(withParity(Block::bitsOf(group, i / 8 % 4 * 7, 7)), i); }
int scaleIn(std::uint32_t group) { return Block::bitsOf(group, 28, 4); }

// The scales of the formats with a codebook are odd multiples of the block's.
float odd(int scale) { return static_cast<float>(2 * scale + 1); }

float shiftedTernary(int row, int isLowered, int i) {
  return static_cast<float>(kIq1s.at(row, i % 8)) + (isLowered != 0 ? -0.125F : 0.125F);
}

template <int Elements, int Bytes, class Reader>
constexpr BlockFormat format(std::string_view name, Reader /*stateless*/) {
  static_assert(kLargestBlock % Elements == 0);
  return {name, Elements, Bytes, [](const std::uint8_t* block, double* elements) {
            const auto element = Reader()(Block{block});
            static_assert(std::same_as<decltype(element(0)), float>);
            for (int i = 0; i < Elements; ++i) elements[i] = element(i);
          }};
}

// clang-format off
constexpr std::array kFormats{
  // One scale, and perhaps one offset.
  format<128, 18>("gguf:q1_0", [](Block b) {
    return [=, d = b.half(0)](int i) { return b.field(2, 1, i) != 0 ? d : -d; };
  }),
  format<64, 18>("gguf:q2_0", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * (b.field(2, 2, i) - 1); };
  }),
  format<32, 18>("gguf:q4_0", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * (b.field(2, 4, i, 16) - 8); };
  }),
  format<32, 20>("gguf:q4_1", [](Block b) {
    return [=, d = b.half(0), m = b.half(2)](int i) { return d * b.field(4, 4, i, 16) + m; };
  }),
  format<32, 22>("gguf:q5_0", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * (fiveBits(b, 2, i) - 16); };
  }),
  format<32, 24>("gguf:q5_1", [](Block b) {
    return [=, d = b.half(0), m = b.half(2)](int i) { return d * fiveBits(b, 4, i) + m; };
  }),
  format<32, 34>("gguf:q8_0", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * b.signedByte(2 + i); };
  }),
  format<32, 36>("gguf:q8_1", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * b.signedByte(4 + i); };
  }),
  format<256, 292>("gguf:q8_k", [](Block b) {
    return [=, d = std::bit_cast<float>(b.longWord(0))](int i) { return d * b.signedByte(4 + i); };
  }),
  format<256, 54>("gguf:tq1_0", [](Block b) {
    return [=, d = b.half(52)](int i) { return d * (ternaryDigit(b, i) - 1); };
  }),
  format<256, 66>("gguf:tq2_0", [](Block b) {
    return [=, d = b.half(64)](int i) { return d * (b.field(0, 2, i, 32) - 1); };
  }),
  format<32, 18>("gguf:iq4_nl", [](Block b) {
    return [=, d = b.half(0)](int i) { return d * kNonLinearLevels[b.field(2, 4, i, 16)]; };
  }),

  // Floats of four bits.
  format<32, 17>("gguf:mxfp4", [](Block b) {
    return [=, d = std::ldexp(1.0F, b.byte(0) - 128)](int i) { return d * doubledFloat4(b.field(1, 4, i, 16)); };
  }),
  format<64, 36>("gguf:nvfp4", [](Block b) {
    std::array<float, 4> scales{};
    std::transform(b.bytes, b.bytes + scales.size(), scales.begin(), halvedFloat8);
    return [=](int i) { return scales[i / 16] * doubledFloat4(b.field(4, 4, i, 8)); };
  }),

  // Each group of 16 or 32 has a whole multiple of the scale.
  format<256, 84>("gguf:q2_k", [](Block b) {
    return [=, d = b.half(80), m = b.half(82)](int i) {
      return d * b.field(i / 16, 4, 0) * b.field(16, 2, i, 32) - m * b.field(i / 16, 4, 1);
    };
  }),
  format<256, 110>("gguf:q3_k", [](Block b) {
    return [=, d = b.half(108)](int i) {
      const int scale = b.field(96, 4, i / 16, 8) + 16 * b.field(104, 2, i / 16, 4) - 32;
      return d * scale * (b.field(32, 2, i, 32) + 4 * b.field(0, 1, i, 32) - 4);
    };
  }),
  format<256, 144>("gguf:q4_k", [](Block b) {
    return withSixBitScales(b, [b](int i) { return b.field(16, 4, i, 32); });
  }),
  format<256, 176>("gguf:q5_k", [](Block b) {
    return withSixBitScales(b, [b](int i) { return b.field(48, 4, i, 32) + 16 * b.field(16, 1, i, 32); });
  }),
  format<256, 210>("gguf:q6_k", [](Block b) {
    return [=, d = b.half(208)](int i) {
      return d * b.signedByte(192 + i / 16) * (b.field(0, 4, i, 64) + 16 * b.field(128, 2, i, 32) - 32);
    };
  }),
  format<256, 136>("gguf:iq4_xs", [](Block b) {
    return [=, d = b.half(0)](int i) {
      const int scale = b.field(4, 4, i / 32) + 16 * b.field(2, 2, i / 32) - 32;
      return d * scale * kNonLinearLevels[b.field(8, 4, i, 16)];
    };
  }),

  // Each 4 or 8 elements are a row of a codebook. Dividing a float16 by 4 or 8 is exact.
  format<256, 66>("gguf:iq2_xxs", [](Block b) {
    return [=, d = b.half(0) / 8](int i) {
      const std::uint32_t group = b.longWord(6 + i / 32 * 8);
      return d * odd(scaleIn(group)) * kIq2xxs.at(b.byte(2 + i / 32 * 8 + i / 8 % 4), i % 8) * signIn(group, i);
    };
  }),
  format<256, 74>("gguf:iq2_xs", [](Block b) {
    return [=, d = b.half(0) / 8](int i) {
      const int word = b.word(2 + i / 8 * 2);
      return d * odd(b.field(66, 4, i / 16)) * kIq2xs.at(word % 512, i % 8) * signOf(withParity(word / 512), i);
    };
  }),
  format<256, 82>("gguf:iq2_s", [](Block b) {
    return [=, d = b.half(0) / 8](int i) {
      const int row = b.byte(2 + i / 8) + 256 * b.field(66, 2, i / 8);
      return d * odd(b.field(74, 4, i / 16)) * kIq2s.at(row, i % 8) * signOf(b.byte(34 + i / 8), i);
    };
  }),
  format<256, 98>("gguf:iq3_xxs", [](Block b) {
    return [=, d = b.half(0) / 4](int i) {
      const std::uint32_t group = b.longWord(66 + i / 32 * 4);
      return d * odd(scaleIn(group)) * kIq3xxs.at(b.byte(2 + i / 4), i % 4) * signIn(group, i);
    };
  }),
  format<256, 110>("gguf:iq3_s", [](Block b) {
    return [=, d = b.half(0)](int i) {
      const int row = b.byte(2 + i / 4) + 256 * b.field(66, 1, i / 4);
      return d * odd(b.field(106, 4, i / 32)) * kIq3s.at(row, i % 4) * signOf(b.byte(74 + i / 8), i);
    };
  }),
  format<256, 50>("gguf:iq1_s", [](Block b) {
    return [=, d = b.half(0)](int i) {
      const int group = b.word(34 + i / 32 * 2);
      const int row = b.byte(2 + i / 8) + 256 * Block::bitsOf(group, i / 8 % 4 * 3, 3);
      return d * odd(Block::bitsOf(group, 12, 3)) * shiftedTernary(row, Block::bitsOf(group, 15, 1), i);
    };
  }),
  format<256, 56>("gguf:iq1_m", [](Block b) {
    int scale = 0;  // its nibbles top the four words of the groups' scales
    for (int nibble = 0; nibble < 4; ++nibble) scale |= b.word(48 + 2 * nibble) >> 12 << 4 * nibble;
    return [=, d = Block::halfOf(scale)](int i) {
      const int high = b.field(32, 4, i / 8);
      const int group = Block::bitsOf(b.word(48 + i / 64 * 2), i / 16 % 4 * 3, 3);
      return d * odd(group) * shiftedTernary(b.byte(i / 8) + high % 8 * 256, high / 8, i);
    };
  }),
};
// clang-format on

}  // namespace

std::span<const BlockFormat> blockFormats() { return kFormats; }

}  // namespace goldref
