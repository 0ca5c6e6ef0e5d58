// Binding a caller's values to a graph's inputs.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/plan.h"

namespace goldref {

// One for each of the graph's inputs.
using Feeds = std::vector<std::optional<Value>>;

// The graph must outlive it.
class InputList {
 public:
  explicit InputList(const Graph& graph);

  [[nodiscard]] const std::vector<ValueInfo>& infos() const { return infos_; }
  [[nodiscard]] Feeds order(std::vector<NamedValue> feeds) const;

 private:
  std::vector<ValueInfo> infos_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

// Throws the plan's faults.
Plan planForFeeds(const Graph& graph, const Feeds& feeds);

}  // namespace goldref
