// Test cases in ONNX's layout: a folder with model.onnx and test_data_set_N folders.
#pragma once

#include <string>
#include <vector>

#include "goldref/diagnostic.h"
#include "goldref/options.h"
#include "io/files.h"

namespace goldref {

// The cases at or below `root`, sorted.
std::vector<Path> findCases(const Path& root);

// Empty if the case passes. Tolerated violations are not listed.
std::vector<Diagnostic> runCase(const Path& folder, const Options& options);

}  // namespace goldref
