#pragma once

#include <optional>
#include <string>

#include "core/elements.h"
#include "goldref/value.h"

namespace goldref {

// |actual - expected| may be absolute + relative |expected|. The defaults are those of ONNX's test runner.
struct Tolerance {
  double relative = 1e-3;
  double absolute = 1e-7;
};

// A complex number is its two parts.
Source numbersOf(const Tensor& tensor);

// Describes how the values differ, if they do. Only floats get the tolerance, and any NaN equals any NaN.
std::optional<std::string> differenceOf(const Value& actual, const Value& expected, Tolerance tolerance);

}  // namespace goldref
