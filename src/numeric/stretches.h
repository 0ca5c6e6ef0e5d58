// Numbers of any real type as doubles, a few at a time, for statistics that need no correct rounding.
#pragma once

#include <array>
#include <bit>

#include "core/workers.h"
#include "numeric/convert.h"

namespace goldref {

class Stretch {
 public:
  static constexpr Index kLength = 512;

  // NOLINTBEGIN(*-member-init): the numbers are written before they are read
  explicit Stretch(Index count) : count_(count) { std::fill(end(), data() + roundUp(count, kPadding), 0); }
  Stretch(Index count, double value) : Stretch(count) { std::fill(begin(), end(), value); }
  Stretch(const Source& source, Range range) : Stretch(range.count) { widen(source.from(range.begin), count_, data()); }
  // NOLINTEND(*-member-init)

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] const double* data() const { return numbers_.data(); }
  double* data() { return numbers_.data(); }
  double* begin() { return data(); }
  double* end() { return data() + count_; }
  double& operator[](Index i) { return numbers_[i]; }
  double operator[](Index i) const { return numbers_[i]; }

 private:
  static constexpr Index kPadding = 8;  // for the widest vector

  alignas(64) std::array<double, kLength> numbers_;
  Index count_;
};

// Covers [0, count) with ranges of at most Stretch::kLength, on any thread.
inline void forEachStretch(const Workers& workers, Index count, FunctionRef<void(Range)> visit) {
  workers.share(count, 4, [&](Range share) {
    for (const Range range : chunksOf(share, Stretch::kLength)) visit(range);
  });
}

// floor(log2 |x|) for a normal number. Zero gives -1023, and what is not finite 1024.
inline int exponentOf(double x) { return static_cast<int>(std::bit_cast<std::uint64_t>(x) << 1U >> 53U) - 1023; }

}  // namespace goldref
