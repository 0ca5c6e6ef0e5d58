#pragma once

#include <nanobind/nanobind.h>

namespace goldref::python {

// What goldref/_suites.py is made of.
void defineSuites(nanobind::module_& module);

}  // namespace goldref::python
