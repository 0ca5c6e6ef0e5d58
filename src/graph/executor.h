#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "goldref/run.h"
#include "graph/plan.h"

namespace goldref {

// Runs a valid graph, from any number of threads at once.
class Executor {
 public:
  Executor(Graph graph, int threads);

  [[nodiscard]] const std::vector<ValueInfo>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<ValueInfo>& outputs() const { return outputs_; }
  [[nodiscard]] std::vector<std::string> valueNames() const;

  // No output shares its elements with anything else.
  RunResult run(std::vector<NamedValue> feeds, const RunOptions& options) const;

 private:
  [[nodiscard]] std::vector<ValueId> wantedValues(const std::vector<std::string>& names) const;
  RunResult execute(std::vector<std::optional<Value>> feeds, std::span<const ValueId> wanted,
                    const RunOptions& options) const;
  std::shared_ptr<const Plan> planFor(const std::vector<std::optional<Value>>& feeds) const;

  Graph graph_;
  Workers workers_;
  std::vector<ValueInfo> inputs_;
  std::vector<ValueInfo> outputs_;
  std::unordered_map<std::string_view, ValueId> valuesByName_;
  std::unordered_map<std::string_view, std::size_t> inputsByName_;
  PlanCache plans_;
};

}  // namespace goldref
