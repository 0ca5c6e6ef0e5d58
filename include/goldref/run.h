#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "goldref/diagnostic.h"
#include "goldref/value.h"

namespace goldref {

// The callbacks run on the caller's thread. An exception from one ends the run and reaches the caller.
struct RunOptions {
  // The tensors to return, which may be intermediate ones. If empty, the graph's outputs.
  std::vector<std::string> outputs = {};

  // Sees every named value once it is known, inputs and weights included. It must not write to the value. No name
  // comes twice: one in a subgraph is such as "loop/body/3/sum", as docs/golden-vectors.md tells.
  std::function<void(const Origin& node, const std::string& name, const Value& value)> observe = nullptr;

  // Called before each node is evaluated, and now and then during a long one.
  std::function<void(const Origin& node, std::size_t done, std::size_t total)> progress = nullptr;
};

struct RunResult {
  std::vector<NamedValue> outputs;

  // The nodes that met a case whose result the specification leaves open, and wrote goldref's fixed value.
  std::vector<Diagnostic> unpredictable;

  // The nodes in which an integer accumulator of Options::numerics overflowed.
  std::vector<Diagnostic> overflows;
};

}  // namespace goldref
