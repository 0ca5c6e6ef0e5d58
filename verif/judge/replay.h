// Evaluates parts of a graph on values that come from elsewhere.
#pragma once

#include <unordered_map>
#include <vector>

#include "graph/error_bound.h"
#include "graph/plan.h"

namespace goldref {

using Values = std::unordered_map<ValueId, Value>;
using Outputs = std::vector<Value>;

// The nodes that lead from some values to another.
struct Region {
  ValueId output;
  std::vector<Site> sites = {};      // in order; none makes a constant
  std::vector<ValueId> inputs = {};  // where it starts, apart from constants
};

// One graph, with one sample of its inputs.
class Replay {
 public:
  using Step = FunctionRef<Outputs(const Site&, Inputs&&)>;

  // Throws if the feeds do not fit the graph.
  Replay(const Graph& graph, const std::vector<NamedValue>& feeds, const Workers& workers);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Workers& workers() const { return workers_; }
  [[nodiscard]] const TensorInfo& info(ValueId id) const { return plan_.infos[id]; }
  [[nodiscard]] const std::string& nameOf(ValueId id) const { return graph_.values[id].name; }

  // Null for a graph's input.
  [[nodiscard]] const Site* producerOf(ValueId id) const { return fed_.contains(id) ? nullptr : &siteOf(id); }
  [[nodiscard]] const std::vector<const Site*>& consumersOf(ValueId id) const { return consumers_[id]; }

  // Its producer, or else its Placeholder.
  [[nodiscard]] const Site& siteOf(ValueId id) const { return graph_.sites[positions_[id]]; }

  // Also of a region's copy of the site.
  [[nodiscard]] std::size_t positionOf(const Site& site) const;
  [[nodiscard]] ValueId inputNamed(const std::string& name) const { return inputsByName_.at(name); }

  // No fed element has a say in it, though a fed shape may.
  [[nodiscard]] bool isConstant(ValueId id) const { return isConstant_[id]; }

  // A constant, or an input of the graph. What has to be computed is kept until it is forgotten.
  [[nodiscard]] bool isKnown(ValueId id) const { return isConstant(id) || fed_.contains(id); }
  [[nodiscard]] Value known(ValueId id) const;
  void forgetConstants() const { computed_.clear(); }

  // From `values` if they are there, and else the known ones.
  [[nodiscard]] Inputs inputsOf(const Site& site, const Values& values) const;

  Outputs evaluate(const Site& site, const Inputs& inputs, std::vector<Diagnostic>* findings = nullptr) const;

  // Reaches back from `output` to values that are known or for which `isStart` holds.
  [[nodiscard]] Region regionOf(ValueId output, FunctionRef<bool(ValueId)> isStart) const;

  // The region's output. `values` has its inputs, and may replace constants.
  [[nodiscard]] Value run(const Region& region, Values values, Step step) const;
  [[nodiscard]] Value run(const Region& region, Values values) const;

 private:
  // In order. `ends` gets the values at which the walk stopped.
  std::vector<const Site*> sitesBefore(ValueId output, FunctionRef<bool(ValueId)> isEnd,
                                       std::vector<ValueId>& ends) const;

  const Graph& graph_;
  const Workers& workers_;
  Plan plan_;
  std::vector<std::size_t> positions_;  // of the site that makes each value
  std::unordered_map<std::string_view, ValueId> inputsByName_;
  std::vector<std::vector<const Site*>> consumers_;  // a site that reads a value twice is listed twice
  std::vector<bool> isConstant_;
  Values fed_;
  mutable Values computed_;
};

// The values at those ports that are not left out.
std::vector<ValueId> valuesAt(const std::vector<Port>& ports);

// Whether any honest implementation of the node gives the same numbers.
bool isExact(const Site& site);

}  // namespace goldref
