#include "graph/feeds.h"

#include "core/names.h"

namespace goldref {

InputList::InputList(const Graph& graph) {
  for (const GraphInput& input : graph.inputs) {
    positions_.emplace(input.info.name, infos_.size());
    infos_.push_back(input.info);
  }
}

Feeds InputList::order(std::vector<NamedValue> feeds) const {
  Feeds ordered(infos_.size());
  for (NamedValue& feed : feeds) {
    const auto found = positions_.find(feed.name);
    if (found == positions_.end()) failForUnknownInput(feed.name, infos_);
    if (ordered[found->second]) fail(Status::BadInput, "input.repeated", "input '{}' is given twice", feed.name);
    ordered[found->second] = std::move(feed.value);
  }
  for (std::size_t i = 0; i < infos_.size(); ++i) {
    const bool isOptional = !infos_[i].containers.empty() && infos_[i].containers.front() == Container::Optional;
    if (isOptional && !ordered[i]) ordered[i] = Value();
  }
  return ordered;
}

Plan planForFeeds(const Graph& graph, const Feeds& feeds) {
  Bindings bindings;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const std::optional<Value>& feed = feeds[i];
    const GraphInput& input = graph.inputs[i];
    if (feed) {
      bindings.emplace_back(TensorInfo::like(*feed));
    } else if (input.fallback) {
      bindings.emplace_back(TensorInfo::holding(*input.fallback));
    } else {
      fail(Status::BadInput, "input.missing", "input '{}' ({}) is not given", input.info.name, input.info.typeText());
    }
  }
  Plan plan = makePlan(graph, bindings);
  if (!plan.faults.empty()) throw Error(plan.faults);
  return plan;
}

}  // namespace goldref
