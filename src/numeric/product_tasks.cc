#include "numeric/product_tasks.h"

#include <algorithm>

namespace goldref {
namespace {

std::vector<simd::ColumnGroup> groupsOf(const Positions& columns) {
  using enum simd::ColumnGroup::Kind;
  const Index lanes = simd::productKernels().lanes;
  const Index last = columns.size() - 1;
  std::vector<simd::ColumnGroup> groups;
  groups.reserve(last / lanes + 1);
  for (Index column = 0; column <= last; column += lanes) {
    // A window that ends at or before some column's offset lies inside the tensor.
    const Index window = std::min(columns[column], columns[last] + 1 - 2 * lanes);
    simd::ColumnGroup nearby{window, Nearby, {}};
    bool areConsecutive = true;
    bool areNearby = window >= 0;
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index offset = columns[std::min(column + lane, last)];
      areConsecutive = areConsecutive && offset == columns[column] + lane;
      areNearby = areNearby && offset >= window && offset < window + 2 * lanes;
      nearby.order[lane] = static_cast<std::uint8_t>(offset - window);
    }
    groups.push_back(areNearby && !areConsecutive
                         ? nearby
                         : simd::ColumnGroup{columns[column], areConsecutive ? Consecutive : Scattered, {}});
  }
  return groups;
}

}  // namespace

simd::Upcoming upcomingAfter(const Product& product, const Task& task, Range strip, Range block) {
  const Matrix& a = product.a;
  const bool isLastStrip = strip.end() == task.rows.count;
  const Index row = task.rows.begin + (isLastStrip ? 0 : strip.end());
  const Index k = isLastStrip ? block.end() : block.begin;
  const Index bytes = bytesOf(a.origin.dtype);
  if (k == a.columns.size() || a.rows.size() == 1) return {static_cast<const std::byte*>(a.origin.data), 0, 0};
  return {static_cast<const std::byte*>(rowOf(a, task.bases.a, row).addressOf(k)), (a.rows[1] - a.rows[0]) * bytes,
          bytes};
}

Tasks::Tasks(const Workers& workers, const Product& product, double cyclesPerOutput)
    : workers_(workers),
      product_(product),
      cycles_(static_cast<double>(product.out.count) * cyclesPerOutput),
      groups_(groupsOf(product.b.columns)) {
  const Index threads = cycles_ > 1e5 ? workers.threads() : 1;
  Index down = ceilDivide(height_, kMaxTaskRows);
  Index across = ceilDivide(width_, kMaxTaskColumns);
  const auto isUneven = [&](Index tasks) { return tasks < 8 * threads && tasks % threads != 0; };
  while (isUneven(product.batch * down * across)) ++(height_ / down >= width_ / across ? down : across);
  rows = roundUp(ceilDivide(height_, down), simd::kMaxStripHeight);
  columns = roundUp(ceilDivide(width_, across), kMaxLanes);
  down_ = ceilDivide(height_, rows);
  across_ = ceilDivide(width_, columns);
}

void Tasks::share(FunctionRef<void(Range)> body) const {
  const Index count = product_.batch * down_ * across_;
  workers_.share(count, cycles_ / static_cast<double>(count), body);
}

Task Tasks::operator[](Index i) const {
  const Index member = i / down_ / across_;
  const Index row = i % down_ * rows;
  const Index column = i / down_ % across_ * columns;
  return {member,
          product_.basesOf(member),
          {row, std::min(rows, height_ - row)},
          {column, std::min(columns, width_ - column)}};
}

}  // namespace goldref
