#pragma once

#include <vector>

#include "cli/commands.h"

namespace goldref::cli {

struct GivenInputs {
  std::vector<NamedValue> values;
  std::optional<FileFormat> bareFormat;  // if a file had no manifest to describe it: hex if any was, else raw
};

// What -i and --random-inputs give.
GivenInputs feedsOf(const Arguments& arguments, const std::vector<ValueInfo>& inputs);

// The arguments of each sample. There are several if --samples says so, if each -i is a folder or an archive with all
// the inputs, or if -i names a folder of test_data_set_N folders.
std::vector<Arguments> samplesOf(const Arguments& arguments, const std::vector<ValueInfo>& inputs);

}  // namespace goldref::cli
