#include "verif/diff/lifetimes.h"

#include <algorithm>

namespace goldref {

Lifetimes::Lifetimes(const Replay& replay)
    : replay_(replay), readers_(replay.graph().values.size()), isSettled_(readers_.size()) {
  const Graph& graph = replay.graph();
  for (const GraphOutput& output : graph.outputs) ++readers_[output.value];
  for (auto site = graph.sites.rbegin(); site != graph.sites.rend(); ++site) {
    const std::vector<ValueId> outputs = valuesAt(site->outputs);
    if (std::ranges::none_of(outputs, [&](ValueId id) { return isNeeded(id) && !replay.isKnown(id); })) continue;
    for (const ValueId id : valuesAt(site->inputs)) ++readers_[id];
  }
  for (std::size_t id = 0; id < readers_.size(); ++id) isSettled_[id] = readers_[id] == 0;
}

std::vector<ValueId> Lifetimes::settle(ValueId id) {
  std::vector<ValueId> released;
  for (std::vector open{id}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    if (isSettled_[next] || replay_.isKnown(next)) continue;
    isSettled_[next] = true;
    const Site& site = *replay_.producerOf(next);
    if (!std::ranges::all_of(valuesAt(site.outputs), [&](ValueId output) { return isSettled_[output]; })) continue;
    for (const ValueId input : valuesAt(site.inputs)) {
      if (--readers_[input] > 0) continue;
      released.push_back(input);
      open.push_back(input);
    }
  }
  return released;
}

}  // namespace goldref
