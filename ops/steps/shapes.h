// Rules for operators whose inputs have fixed ranks and share dimensions.
#pragma once

#include <string_view>

#include "graph/validation.h"

namespace goldref::steps {

// Requires the expected shape, and returns it with the dimensions that `info` adds.
inline Dims checkedShape(const TensorInfo& info, std::string_view name, Dims expected, std::string_view rule) {
  if (!info.hasRank()) return expected;
  if (!info.mayHaveShape(expected)) {
    fail(Status::Invalid, rule, "{} has shape {}, but must have {}", name, info.shapeText(), toText(expected));
  }
  for (int axis = 0; axis < info.rank(); ++axis) expected[axis] = expected[axis].orElse(info[axis]);
  return expected;
}

// The same for an input that may be left out.
inline Dims checkedShape(const Validation& v, int input, std::string_view name, const Dims& expected,
                         std::string_view rule) {
  return v.hasInput(input) ? checkedShape(v.input(input), name, expected, rule) : expected;
}

// One of `parts` equal parts of a dimension.
inline Dim checkedPart(Dim whole, Index parts, std::string_view name, std::string_view rule) {
  require(parts > 0 && *whole.orElse(0) % parts == 0, rule, "{} has {} channels, which do not split into {} heads",
          name, whole.text(), parts);
  return whole.isKnown() ? Dim(*whole / parts) : Dim();
}

// Requires that the elements of an input, if it is given and known, lie in [least, most].
inline void requireWithin(Validation& v, int input, std::string_view name, Dim least, Dim most, std::string_view rule) {
  if (!v.hasInput(input)) return;
  const Shape integers = v.integers(input).value_or(Shape());
  for (std::size_t i = 0; i < integers.size(); ++i) {
    if (integers[i] < *least.orElse(integers[i]) || integers[i] > *most.orElse(integers[i])) {
      fail(Status::Invalid, rule, "element {} of {} is {}, outside [{}, {}]", i, name, integers[i], least.text(),
           most.text());
    }
  }
}

}  // namespace goldref::steps
