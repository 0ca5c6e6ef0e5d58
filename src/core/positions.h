#pragma once

#include <span>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"

namespace goldref {

// The offsets of some of a tensor's elements: evenly spaced where they can be, else listed.
class Positions {
 public:
  Positions() = default;
  Positions(Index count, Index stride) : count_(count), stride_(stride) {}

  // Every position of `shape` in row-major order. No stride may be negative.
  Positions(std::span<const Index> shape, std::span<const Index> strides);

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] Index operator[](Index i) const { return listed_.empty() ? i * stride_ : listed_[i]; }
  [[nodiscard]] bool areConsecutive() const { return listed_.empty() && stride_ == 1; }

  // The elements at these offsets from `origin`'s first.
  [[nodiscard]] Source in(const Source& origin) const {
    return {origin.dtype, origin.data, stride_, listed_.empty() ? nullptr : listed_.data()};
  }

 private:
  Index count_ = 0;
  Index stride_ = 1;
  std::vector<Index> listed_;
};

}  // namespace goldref
