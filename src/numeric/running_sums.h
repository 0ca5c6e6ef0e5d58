#pragma once

#include "core/elements.h"

namespace goldref {

// `out` is rows of `length` floats. Each becomes the exact sum of its row of `source` up to that place, rounded once.
// The time is linear, whatever the data.
void runningSums(const Source& source, Index length, const Sink& out);

}  // namespace goldref
