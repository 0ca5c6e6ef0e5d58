#pragma once

#include <nanobind/nanobind.h>

#include "goldref/options.h"

namespace goldref::python {

// From a goldref.CustomOp, or the path of a shared library.
Plugin pluginOf(nanobind::handle object);

}  // namespace goldref::python
