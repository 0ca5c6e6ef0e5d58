// A node may read codes with another scale or zero point than they were written with.
#pragma once

#include "verif/judge/replay.h"
#include "verif/report/findings.h"

namespace goldref {

// If one in the region does, makes that the cause of the fault, and blames the writer or the reader. `original` gives
// the first model's numbers for a tensor of the second, if it has a partner.
void traceToCoding(const Replay& replay, const Region& region, const Values& values,
                   FunctionRef<std::optional<Tensor>(ValueId)> original, Fault& fault);

}  // namespace goldref
