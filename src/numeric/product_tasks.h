// Cutting a matrix product into rectangles, and finding their operands.
#pragma once

#include "numeric/product.h"
#include "numeric/simd/kernels.h"

namespace goldref {

inline constexpr Index kMaxTaskRows = 512;
inline constexpr Index kMaxTaskColumns = 240;

// A rectangle of one member's output.
struct Task {
  Index member;
  Product::Bases bases;
  Range rows;
  Range columns;
};

inline Source rowOf(const Matrix& matrix, Index base, Index row) {
  return matrix.columns.in(matrix.origin.shifted(base + matrix.rows[row]));
}

inline Source columnOf(const Matrix& matrix, Index base, Index column) {
  return matrix.rows.in(matrix.origin.shifted(base + matrix.columns[column]));
}

inline Sink outputOf(const Product& product, const Task& task, Index row, Range columns) {
  return product.out.part({task.bases.out + row * product.outRowStride + columns.begin, columns.count});
}

// The rows of A that follow a strip. A hint, which need not be right where rows are unevenly spaced.
simd::Upcoming upcomingAfter(const Product& product, const Task& task, Range strip, Range block);

// Rectangles that fit the kernels' buffers and keep every thread busy. The output must not be empty.
class Tasks {
 public:
  Tasks(const Workers& workers, const Product& product, double cyclesPerOutput);

  // Calls `body` on ranges of the tasks' numbers.
  void share(FunctionRef<void(Range)> body) const;

  Task operator[](Index i) const;

  // The task's columns of B, over some of the depth.
  [[nodiscard]] simd::Block blockOf(const Task& task, Range depths) const {
    const Matrix& b = product_.b;
    return {b.origin.shifted(task.bases.b), b.rows, depths, b.columns, task.columns, groups_.data()};
  }

  Index rows;  // of the largest task, as are the columns
  Index columns;

 private:
  const Workers& workers_;
  const Product& product_;
  double cycles_;
  std::vector<simd::ColumnGroup> groups_;
  Index height_ = product_.a.rows.size();
  Index width_ = product_.b.columns.size();
  Index down_;
  Index across_;
};

}  // namespace goldref
