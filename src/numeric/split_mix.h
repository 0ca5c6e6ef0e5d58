#pragma once

#include <cstdint>

namespace goldref {

// Output `index` of Steele, Lea and Flood's SplitMix64.
constexpr std::uint64_t splitMix(std::uint64_t state, std::uint64_t index) {
  std::uint64_t z = state + (index + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27U) * 0x94d049bb133111eb;
  return z ^ z >> 31U;
}

}  // namespace goldref
