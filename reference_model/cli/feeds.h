#pragma once

#include <vector>

#include "cli/commands.h"

namespace goldref::cli {

struct Feeds {
  std::vector<NamedValue> values;
  std::optional<FileFormat> bareFormat;  // if a file had no manifest to describe it: hex if any was, else raw
};

// What -i and --random-inputs give.
Feeds feedsOf(const Arguments& arguments, const std::vector<ValueInfo>& inputs);

}  // namespace goldref::cli
