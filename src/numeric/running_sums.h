#pragma once

#include "core/elements.h"

namespace goldref {

// `out` is rows of `length` floats. Each becomes the exact sum of its row of `source` up to that place, rounded once.
// The time is linear, whatever the data.
void runningSums(const Source& source, Index length, const Sink& out);

// The same for up to a chunk of rows that lie side by side. `source` and `out` are the first element of each, and the
// later ones follow `step` apart.
void runningSumsAcross(const Source& source, Index length, Index step, const Sink& out);

}  // namespace goldref
