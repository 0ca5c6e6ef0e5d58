// Pairs the inputs and the outputs of two models: by name, and what is left by position.
#pragma once

#include <vector>

#include "verif/diff/layout.h"
#include "verif/judge/replay.h"

namespace goldref {

struct PairedInput {
  std::string a;
  std::string b;
  Arrangement arrangement = {};
};

struct FeedsOfSecond {
  std::vector<NamedValue> values;
  std::vector<PairedInput> pairs;
};

// The first model's feeds, in the types, layouts and codings that the second asks for.
FeedsOfSecond feedsOfSecond(const Graph& a, const Graph& b, const std::vector<NamedValue>& feeds,
                            const Workers& workers);

// For each name of `b`, the position of its partner in `a`.
std::vector<std::optional<std::size_t>> pairEnds(const std::vector<std::string>& a, const std::vector<std::string>& b);

}  // namespace goldref
