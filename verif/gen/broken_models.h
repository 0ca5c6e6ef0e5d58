// Invalid models for the rules that no small edit of one node reaches.
#pragma once

#include "verif/gen/operator_cases.h"

namespace goldref::gen {

void forEachBrokenModel(const SuiteOptions& options, FunctionRef<void(const TestCase&)> take);

}  // namespace goldref::gen
