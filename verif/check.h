// Judges another implementation's tensors, each on that implementation's own inputs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "goldref/run.h"
#include "verif/judge/tolerances.h"
#include "verif/report/findings.h"

namespace goldref {

using ProgressCallback = std::function<void(const Origin& node, std::size_t done, std::size_t total)>;

// What the other implementation computed from one sample.
struct Dump {
  std::vector<std::string> names;

  // The name under which it has a tensor, if it does.
  std::function<std::optional<std::string>(const std::string& tensor)> find;

  // `expected` says what goldref has in its place, for files that do not describe themselves.
  std::function<Value(const std::string& name, const TensorInfo& expected)> read;
};

class Checker {
 public:
  Checker(Graph graph, Overrides overrides, int threads);

  [[nodiscard]] const Graph& graph() const { return graph_; }

  [[nodiscard]] Findings check(const std::vector<NamedValue>& feeds, const Dump& dump,
                               const ProgressCallback& progress) const;

 private:
  class Pass;

  Graph graph_;  // with exact sums, unless the user asks for the bits of a datapath
  std::vector<std::optional<FloatAccumulation>> declared_;  // for each site
  Overrides overrides_;
  Workers workers_;
};

}  // namespace goldref
