// Arithmetic on sizes, which never overflows silently.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>

#include "goldref/tensor.h"

namespace goldref {

inline constexpr int kMaxRank = 64;

// The consecutive indices from `begin`.
struct Range {
  Index begin = 0;
  Index count = 0;

  [[nodiscard]] constexpr Index end() const { return begin + count; }
};

// Iterates over a range in pieces of at most `size`.
class Chunks {
 public:
  constexpr Chunks(Range range, Index size) : next_(range.begin), end_(range.end()), size_(size) {}

  [[nodiscard]] constexpr Chunks begin() const { return *this; }
  [[nodiscard]] static constexpr std::default_sentinel_t end() { return {}; }
  constexpr bool operator==(std::default_sentinel_t) const { return next_ >= end_; }
  constexpr Range operator*() const { return {next_, std::min(size_, end_ - next_)}; }
  constexpr void operator++() { next_ += size_; }

 private:
  Index next_;
  Index end_;
  Index size_;
};
constexpr Chunks chunksOf(Range range, Index size) { return {range, size}; }

Index checkedAdd(Index a, Index b);
Index checkedMultiply(Index a, Index b);

// For a >= 0 and b > 0.
constexpr Index ceilDivide(Index a, Index b) { return a / b + (a % b == 0 ? 0 : 1); }
constexpr Index roundUp(Index a, Index multiple) { return ceilDivide(a, multiple) * multiple; }

Index elementCount(std::span<const Index> shape);
Shape rowMajorStrides(std::span<const Index> shape);

// Strides that read a row-major tensor of shape `from` as if it were broadcast to `to`.
Shape broadcastStrides(std::span<const Index> from, std::span<const Index> to);

// The offset of every position of `shape`, in row-major order.
std::vector<Index> offsetsOf(std::span<const Index> shape, std::span<const Index> strides);

// A shape seen as [outer, length, inner], where `length` spans the axes [first, last).
struct AxisSplit {
  Index outer;
  Index length;
  Index inner;
};
AxisSplit splitAround(std::span<const Index> shape, int first, int last);

// The axis in [0, rank) that a valid, possibly negative axis stands for.
constexpr int wrapAxis(Index axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }

}  // namespace goldref
