// Values as Python holds them.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

#include "goldref/value.h"

namespace goldref::python {

namespace nb = nanobind;

void importNumpy();

// Names and strings are UTF-8, and any other byte survives the round trip.
nb::object toPython(std::string_view text);
std::string textOf(nb::handle text);

nb::object toPython(DType dtype);
DType dtypeOf(nb::handle dtypeLike);

// The array shares the tensor's elements, and keeps them alive.
nb::object toPython(const Value& value);

// Views an array's elements if it is contiguous, aligned and native, and adds to `keep` what must outlive the view.
// Lists and Python scalars take the declared dtype.
Value valueOf(nb::handle object, const ValueInfo& declared, std::vector<nb::object>& keep);

}  // namespace goldref::python
