// The worst case of a long sum is far from what any order of its terms comes to, so its errors are judged together too.
#pragma once

#include <optional>
#include <string>

#include "verif/judge/margin.h"

namespace goldref {

// Says what is too large, if the bias or the variance is. The errors are within the worst margin of a sum of `terms`.
// `honest` gives those of an honest implementation, for data whose roundings do not cancel.
std::optional<std::string> faultOfStatistics(const Tensor& expected, const Errors& errors, double terms,
                                             FunctionRef<Errors()> honest);

}  // namespace goldref
