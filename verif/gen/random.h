// The generator's only source of chance, which gives the same numbers on every machine.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "goldref/tensor.h"
#include "numeric/split_mix.h"

namespace goldref::gen {

// Compilers order the arguments of a call, and the operands of most operators, as they like. So two draws may share an
// expression only if one is an argument of the other, or if they stand in braces.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    for (const char c : purpose) state_ = splitMix(state_, static_cast<unsigned char>(c));
  }

  std::uint64_t word() { return splitMix(state_, position_++); }
  double fraction() { return static_cast<double>(word() >> 11U) * 0x1p-53; }
  bool chance(double probability = 0.5) { return fraction() < probability; }

  // Both ends are included.
  Index integer(Index low, Index high) { return low + static_cast<Index>(word() % (high - low + 1)); }

  Shape integers(Index count, Index low, Index high) {
    Shape numbers(count);
    for (Index& number : numbers) number = integer(low, high);
    return numbers;
  }

  // A multiple of 1/8.
  double real(double low = -2, double high = 2) {
    return static_cast<double>(integer(static_cast<Index>(8 * low), static_cast<Index>(8 * high))) / 8;
  }

  std::vector<double> reals(Index count, double low = -2, double high = 2) {
    std::vector<double> numbers(count);
    for (double& number : numbers) number = real(low, high);
    return numbers;
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[word() % choices.size()];
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[word() % choices.size()];
  }

  // Without repeats, in any order.
  template <class T>
  std::vector<T> some(std::vector<T> choices, Index count) {
    for (Index i = 0; i < count; ++i) std::swap(choices[i], choices[integer(i, std::ssize(choices) - 1)]);
    choices.resize(count);
    return choices;
  }

  // The same, of the numbers below `limit`.
  Shape someBelow(Index limit, Index count) {
    Shape all(limit);
    for (Index i = 0; i < limit; ++i) all[i] = i;
    return some(std::move(all), count);
  }

 private:
  std::uint64_t state_;
  std::uint64_t position_ = 0;
};

}  // namespace goldref::gen
