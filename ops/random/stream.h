#pragma once

#include <cstdint>
#include <string_view>

#include "goldref/tensor.h"
#include "numeric/split_mix.h"

namespace goldref {

// Random numbers, each of which depends on nothing but a key, a pass and its position.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t key = 0, std::uint64_t pass = 0) : key_(key), state_(splitMix(key, pass)) {}

  [[nodiscard]] RandomStream inPass(std::uint64_t pass) const { return RandomStream(key_, pass); }

  static RandomStream named(std::string_view name) {
    std::uint64_t key = 0;
    for (const char byte : name) key = splitMix(key, static_cast<unsigned char>(byte));
    return RandomStream(key);
  }

  [[nodiscard]] std::uint64_t word(Index position) const { return splitMix(state_, position); }

  // A multiple of 2^-bits in [0, 1).
  [[nodiscard]] double fraction(Index position, int bits = 53) const {
    return static_cast<double>(static_cast<std::int64_t>(word(position) >> (64 - bits) << (53 - bits))) * 0x1p-53;
  }

 private:
  std::uint64_t key_;
  std::uint64_t state_;
};

}  // namespace goldref
