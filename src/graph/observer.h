// Shows the values of a run to RunOptions::observe, each under a name that no other value of the run has.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "goldref/run.h"
#include "graph/graph.h"

namespace goldref {

class Observer;

// The node that is being evaluated, in a run that is observed.
struct ObservedSite {
  const Observer& observer;
  const Site& site;
};

// Watches one run of one graph. A value in a subgraph is named NODE/ATTRIBUTE/ITERATION/NAME. Names depend only on
// the model and the iteration, never on which branches ran before.
class Observer {
 public:
  Observer(const Graph& graph, const RunOptions& options);

  // For a run of a subgraph of `owner`.
  Observer(const ObservedSite& owner, const std::string& attribute, const Graph& graph, std::optional<Index> iteration);

  // Does nothing for a value that has no name, or that belongs to an outer graph.
  void show(const Origin& origin, ValueId id, const Value& value) const;

 private:
  struct Names {
    Names(const Graph& graph, const std::string& path);

    std::vector<std::string> values;
    std::vector<std::string> nodes;
    std::set<std::string> taken;  // the values, and each node with a "/" after it
  };

  const Names& namesIn(const Graph& graph);

  const RunOptions& options_;
  const Graph& graph_;
  std::string path_;    // as an Origin has it
  std::string prefix_;  // of every name
  std::shared_ptr<std::map<const Graph*, Names>> known_;
  const Names& names_;
};

}  // namespace goldref
