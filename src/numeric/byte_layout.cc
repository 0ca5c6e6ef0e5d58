#include "numeric/byte_layout.h"

namespace goldref {

using simd::kGroupColumns;

ByteLayout::ByteLayout(const Product& product, Index blockColumns)
    : columns_(product.b.columns), blockColumns_(blockColumns) {
  if (product.a.rows.size() == 1 && product.b.rows.size() > 1) findRuns(product);
  if (runs_.empty()) findWindows();
}

void ByteLayout::findWindows() {
  // A window that ends at or before some column's offset lies inside the tensor.
  const Index lastStart = columns_[columns_.size() - 1] + 1 - kGroupColumns;
  if (lastStart < 0) return;
  for (const Range group : chunksOf({0, columns_.size()}, kGroupColumns)) {
    firstWindows_.push_back(windows_.size());
    for (Index j = group.begin; j < group.end();) {
      simd::ByteWindow window{std::min(columns_[j], lastStart), {}, false};
      window.order.fill(simd::ByteWindow::kElsewhere);
      for (; j < group.end() && columns_[j] < window.first + kGroupColumns; ++j)
        window.order[j - group.begin] = static_cast<std::uint8_t>(columns_[j] - window.first);
      window.endsGroup = j == group.end();
      windows_.push_back(window);
    }
  }
}

void ByteLayout::findRuns(const Product& product) {
  const Positions& terms = product.b.rows;
  const Index last = columns_.size() - 1;
  if (last > 0) step_ = columns_[1] - columns_[0];
  if (terms[1] != terms[0] + 1 || step_ < 1 || step_ > simd::kQuad) return;

  for (Index k = 0; k < terms.size(); ++k) {
    const Index place = quads_.empty() ? simd::kQuad : k - quads_.back().term;
    if (place == simd::kQuad || terms[k] != terms[k - 1] + 1) quads_.push_back({terms[k], k, 0});
    quads_.back().mask = quads_.back().mask << 8U | 0xffU;
  }
  for (const Range block : chunksOf({0, columns_.size()}, blockColumns_)) {
    firstRuns_.push_back(runs_.size());
    for (Index j = block.begin; j < block.end(); ++j) {
      if (j == block.begin || columns_[j] != columns_[j - 1] + step_) runs_.push_back({columns_[j], 0});
      ++runs_.back().count;
    }
  }
  firstRuns_.push_back(runs_.size());
  lastSafeColumn_ = product.basesOf(product.batch - 1).b + columns_[last] + 1 - simd::kMaxRunBytes;
}

}  // namespace goldref
