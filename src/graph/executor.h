#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "goldref/run.h"
#include "graph/feeds.h"

namespace goldref {

// Runs a valid graph, from any number of threads at once.
class Executor {
 public:
  Executor(Graph graph, int threads);

  [[nodiscard]] const std::vector<ValueInfo>& inputs() const { return inputs_.infos(); }
  [[nodiscard]] const std::vector<ValueInfo>& outputs() const { return outputs_; }
  [[nodiscard]] std::vector<std::string> valueNames() const;

  // No output shares its elements with anything else.
  RunResult run(std::vector<NamedValue> feeds, const RunOptions& options) const;

 private:
  [[nodiscard]] std::vector<ValueId> wantedValues(const std::vector<std::string>& names) const;
  RunResult execute(Feeds feeds, std::span<const ValueId> wanted, const RunOptions& options) const;
  std::shared_ptr<const Plan> planFor(const Feeds& feeds) const;

  Graph graph_;
  Workers workers_;
  InputList inputs_;
  std::vector<ValueInfo> outputs_;
  std::unordered_map<std::string_view, ValueId> valuesByName_;
  PlanCache plans_;
};

}  // namespace goldref
