#pragma once

#include "python/arrays.h"

namespace goldref::python {

// Defines check and diff, and the functions that render their reports.
void defineJudges(nb::module_& module);

}  // namespace goldref::python
