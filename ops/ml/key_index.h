#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "core/elements.h"

namespace goldref::ml {

// Finds strings or numbers in a list of keys. Of equal keys it finds the last.
class KeyIndex {
 public:
  // By value, -0 is +0 and all NaNs are one.
  enum class Floats : std::uint8_t { ByValue, ByBits };

  explicit KeyIndex(Tensor keys, Floats floats = Floats::ByValue);

  [[nodiscard]] DType dtype() const { return keys_.dtype(); }
  [[nodiscard]] Index size() const { return keys_.size(); }

  // Fills `places` with the position of each item among the keys, or with size() if it is none of them.
  void find(const Source& items, std::span<Index> places) const;

 private:
  Tensor keys_;
  Floats floats_;
  std::unordered_map<std::string_view, Index> strings_;  // views of keys_
  std::unordered_map<std::uint64_t, Index> numbers_;
};

}  // namespace goldref::ml
