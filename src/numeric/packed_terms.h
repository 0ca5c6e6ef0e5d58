// A product's operands as doubles over their whole depth, for datapaths that take the terms in any order.
#pragma once

#include <vector>

#include "numeric/convert.h"
#include "numeric/product_tasks.h"
#include "numeric/simd/datapath_kernels.h"

namespace goldref {

// Changes the numbers of one row of A, or of one row of some columns of B, as they are read.
using AdjustRow = FunctionRef<void(Index row, std::span<double> a)>;
using AdjustColumns = FunctionRef<void(Range columns, std::span<double> b)>;

// Calls visit(row, columns, terms) on pieces that cover the task.
inline void forEachPackedRow(const Product& product, const Task& task, AdjustRow adjustA, AdjustColumns adjustB,
                             FunctionRef<void(Index, Range, const simd::Terms&)> visit) {
  constexpr Index kCachedElements = 64 * 1024;
  const Index depth = product.a.columns.size();
  const Index width = std::min(task.columns.count, roundUp(std::max<Index>(kCachedElements / (depth + 1), 32), 16));
  std::vector<double> a(depth);
  std::vector<double> b(depth * width + kMaxLanes);
  for (const Range columns : chunksOf(task.columns, width)) {
    for (Index k = 0; k < depth; ++k) {
      const std::span row = std::span(b).subspan(k * width, columns.count);
      widen(rowOf(product.b, task.bases.b, k).from(columns.begin), columns.count, row.data());
      adjustB(columns, row);
    }
    for (Index row = task.rows.begin; row < task.rows.end(); ++row) {
      widen(rowOf(product.a, task.bases.a, row), depth, a.data());
      adjustA(row, a);
      visit(row, columns, {a.data(), b.data(), width, depth, columns.count, product.a.origin.dtype == DType::Float64});
    }
  }
}

}  // namespace goldref
