// The functions of one variable with their default attributes, for libm and for MPFR. They share nothing with goldref.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "real.h"

namespace sweep {

// Wherever its value is not far outside float32's range, no formula magnifies the relative errors of its steps by more
// than 2^10 in all. Gelu comes nearest: a few steps, each magnified by x^2 < 2^8.
struct Formula {
  enum class Symmetry : std::int8_t { Odd = -1, None = 0, Even = 1 };

  template <class Function>
  Formula(Function function, Symmetry known = Symmetry::None)  // NOLINT(*-explicit-*): rows of a table
      : estimate(function), precise(function), symmetry(known) {}

  double (*estimate)(double);
  Real (*precise)(Real);
  Symmetry symmetry;
};

// By operator. "Gelu-tanh" is Gelu's other form.
const std::map<std::string, Formula>& formulas();

}  // namespace sweep
