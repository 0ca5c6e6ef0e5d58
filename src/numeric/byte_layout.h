#pragma once

#include <vector>

#include "numeric/product.h"
#include "numeric/simd/integer_kernels.h"

namespace goldref {

// Where vector loads find the bytes of a product's B, whose offsets must ascend. Every member of the batch shares it.
class ByteLayout {
 public:
  // Columns will be asked for in blocks of `blockColumns`.
  ByteLayout(const Product& product, Index blockColumns);

  // Null if a row is shorter than a window, or if there are runs.
  [[nodiscard]] const simd::ByteWindow* windowsFrom(Index column) const {
    return windows_.empty() ? nullptr : &windows_[firstWindows_[column / simd::kGroupColumns]];
  }

  // Empty if this block of the member at `base` has to be packed.
  [[nodiscard]] std::span<const simd::ColumnRun> runsOf(Index base, Range block) const {
    if (runs_.empty() || base + columns_[block.end() - 1] > lastSafeColumn_) return {};
    const Index i = block.begin / blockColumns_;
    return std::span(runs_).subspan(firstRuns_[i], firstRuns_[i + 1] - firstRuns_[i]);
  }
  [[nodiscard]] std::span<const simd::TermQuad> quads() const { return quads_; }
  [[nodiscard]] Index step() const { return step_; }

 private:
  void findWindows();
  void findRuns(const Product& product);

  const Positions& columns_;
  Index blockColumns_;
  std::vector<simd::ByteWindow> windows_;
  std::vector<std::size_t> firstWindows_;  // of each group
  std::vector<simd::TermQuad> quads_;
  std::vector<simd::ColumnRun> runs_;
  std::vector<std::size_t> firstRuns_;  // of each block
  Index step_ = 1;
  Index lastSafeColumn_ = 0;  // from a later one, a load might leave the tensor
};

}  // namespace goldref
