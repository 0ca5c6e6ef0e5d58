// Writes a conformance suite for ONNX. docs/conformance.md describes it.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "io/files.h"

namespace goldref::gen {

// With the same seed, each is a part of the next.
enum class Size : std::uint8_t { Smoke, Standard, Full };

struct SuiteOptions {
  std::uint64_t seed = 0;
  Size size = Size::Full;
  std::vector<std::string> operators = {};  // all, if empty
  std::vector<std::string> dtypes = {};
  int firstOpset = 1;
  int lastOpset = INT32_MAX;
  bool withDisputed = false;
  int threads = 0;
};

// Replaces an earlier suite in the folder, and returns the content of its suite.json. `progress` may throw.
nlohmann::ordered_json writeSuite(const Path& folder, const SuiteOptions& options,
                                  const std::function<void(Index done, Index total)>& progress);

// The coverage in suite.json, for people.
std::string coverageText(const nlohmann::ordered_json& suite);

}  // namespace goldref::gen
