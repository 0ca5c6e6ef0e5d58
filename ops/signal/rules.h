#pragma once

#include <string_view>

#include "graph/validation.h"

namespace goldref {

// The value of a scalar input that counts something.
inline Dim checkedCount(Validation& v, int input, std::string_view name, Index least) {
  requireScalar(v.input(input), name);
  const std::optional<Shape> known = v.integers(input);
  if (!known) return {};
  require(known->front() >= least, "signal.count", "{} is {}, but must be at least {}", name, known->front(), least);
  return known->front();
}

// How many bins of a real signal's spectrum determine the others.
inline Dim oneSidedLength(Dim length) { return length.isKnown() ? Dim(*length / 2 + 1) : Dim(); }

}  // namespace goldref
