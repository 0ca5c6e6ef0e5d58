// The one matrix product. MatMul, Gemm and every convolution describe their operands to it as offsets.
#pragma once

#include <functional>
#include <optional>

#include "core/positions.h"
#include "core/workers.h"

namespace goldref {

// Element (i, j) lies rows[i] + columns[j] elements after the first of `origin`.
struct Matrix {
  Source origin;
  Positions rows;
  Positions columns;
};

// out = alpha a b + beta c, for each of a batch of matrices.
struct Product {
  // Where one member of the batch lies, in elements from each origin.
  struct Bases {
    Index a = 0;
    Index b = 0;
    Index c = 0;
    Index out = 0;
  };

  Matrix a;
  Matrix b;
  std::optional<Matrix> c = std::nullopt;
  double alpha = 1;
  double beta = 1;

  Sink out;  // each row is consecutive
  Index outRowStride = 0;

  Index batch = 1;
  std::function<Bases(Index member)> basesOf = [](Index) { return Bases{}; };

  // Marks the products of a zero that only pads its operand. They are no terms at all, even against an infinity.
  std::function<bool(Index row, Index depth, Index column)> isPadding = nullptr;
  bool aIsPadded = false;  // else it is b
};

// Floats are rounded once, and an exact zero is +0. Integers wrap, unless alpha or beta is not whole: then the
// wrapped a b is scaled exactly, and the result truncated.
void multiply(const Workers& workers, const Product& product);

}  // namespace goldref
