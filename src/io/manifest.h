// Reads the values that a run's manifest lists.
#pragma once

#include <optional>
#include <vector>

#include "io/stored_value.h"

namespace goldref {

// Each value once: the inputs, the dumps in the order that they were made, and the other outputs. Nothing if the
// folder has no manifest.json, or one of another program's.
std::optional<std::vector<StoredValue>> readManifest(const Path& folder);

}  // namespace goldref
