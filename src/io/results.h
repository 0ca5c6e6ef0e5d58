// The folder that a run writes: tensor files, and a manifest that lists them.
#pragma once

#include <optional>
#include <vector>

#include "goldref/run.h"
#include "io/value_files.h"

namespace goldref {

struct RunRecord {
  Path model;
  std::vector<std::string> externalData;  // relative to the model's folder
  std::vector<std::string> plugins;
  std::vector<NamedValue> inputs;
  std::optional<std::uint64_t> seed;  // of random inputs, which are then saved too
  RunResult result;
};

// Nothing in `folder` changes until every file is complete. The manifest arrives last.
void writeResults(const Path& folder, FileFormat format, const RunRecord& record);

}  // namespace goldref
