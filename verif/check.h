// Judges another implementation's tensors, each on that implementation's own inputs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "goldref/run.h"
#include "verif/dump.h"
#include "verif/judge/tolerances.h"
#include "verif/report/findings.h"

namespace goldref {

using ProgressCallback = std::function<void(const Origin& node, std::size_t done, std::size_t total)>;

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
