// A loaded model, in terms that no longer depend on its file format. It does not change once it is made.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "goldref/diagnostic.h"
#include "graph/node.h"
#include "graph/tensor_info.h"

namespace goldref {

using ValueId = int;
inline constexpr ValueId kLeftOut = -1;

// The types that the source format allows for some of an operator's inputs and outputs.
struct TypeConstraint {
  std::vector<ValueType> allowed;
  bool isShared = true;  // all of them must have one type
};

struct Port {
  ValueId value = kLeftOut;
  const TypeConstraint* constraint = nullptr;  // lives as long as the process
};

// A node, and its place in the graph.
struct Site {
  Origin origin;
  std::shared_ptr<const GraphNode> node;  // null if the loader refused it: then its outputs are unknown
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Datapath datapath = {};
  Stages demanded = {};  // those that were set for this node or its operator, rather than for the model
  std::map<std::string, std::string> attributes = {};  // as the source states them, or else their defaults
  bool hasSubgraphs = false;
};

struct GraphValue {
  std::string name;  // empty for those that the loader made up
  std::optional<ValueInfo> declared = std::nullopt;
  bool isOuter = false;  // it stands for a value of a graph around this one
};

struct GraphInput {
  ValueInfo info;
  ValueId feed;  // what its Placeholder reads
  std::optional<Tensor> fallback;
  bool expectsFallback = false;  // it is a weight in all but name, so the graph is validated with it
};

struct GraphOutput {
  ValueInfo info;
  ValueId value;
};

struct Graph {
  ValueId addValue(std::string name = {}) {
    values.push_back({std::move(name)});
    return static_cast<ValueId>(values.size()) - 1;
  }

  std::vector<GraphValue> values;
  std::vector<Site> sites;  // each after those that it reads from
  std::vector<GraphInput> inputs;
  std::vector<GraphOutput> outputs;
};

// Puts the sites in order, keeping the source's where it works. Sites on a cycle lose their nodes.
void sortSites(Graph& graph, std::vector<Diagnostic>& diagnostics);

// Notes the faults in `error`, as faults of the node at `origin`.
void record(const Error& error, const Origin& origin, std::vector<Diagnostic>& diagnostics);

}  // namespace goldref
