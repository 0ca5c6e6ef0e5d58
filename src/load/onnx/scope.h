// What a name means where a node stands: in the model's graph, in a subgraph, or in one call of a function.
#pragma once

#include <onnx/onnx_pb.h>

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace goldref {

using Opsets = std::map<std::string, int, std::less<>>;

std::string canonicalDomain(const std::string& domain);
Opsets opsetsOf(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

// A graph that is being built. A function's nodes go into that of its caller.
class Draft {
 public:
  explicit Draft(Draft* outer = nullptr) : outer_(outer) {}

  void addSite(Site site);
  void addConstant(ValueId id, Tensor value);

  // The id here of a value of this graph or of one around it. An outer constant is repeated here, so that rules can
  // use it. Any other outer value becomes a further input.
  ValueId reach(Draft& home, ValueId id);

  // What those further inputs are in the next graph out.
  [[nodiscard]] const std::vector<ValueId>& captures() const { return captures_; }

  Graph graph;

 private:
  Draft* outer_;
  std::vector<ValueId> captures_;
  std::unordered_map<ValueId, ValueId> reached_;
  std::unordered_map<ValueId, Tensor> constants_;
};

struct Scope;

// An attribute's value, and the scope whose names a graph in it may use.
struct BoundAttribute {
  const onnx::AttributeProto* value = nullptr;  // null if the call gives none, and there is no default
  const Scope* home = nullptr;
};
using BoundAttributes = std::map<std::string, BoundAttribute>;

struct Scope {
  static constexpr int kBeforeNodes = -1;

  struct Definition {
    Draft* home;
    ValueId id;    // kLeftOut for an input that a call leaves out
    int position;  // of the node that computes it
  };

  // The innermost definition before the current node. Failing that, one that comes later.
  [[nodiscard]] const Definition* find(const std::string& name) const;

  // Whether a scope around this one has defined the name by now.
  [[nodiscard]] bool wouldShadow(const std::string& name) const;

  Draft& draft;
  const Opsets& opsets;
  const Scope* outer = nullptr;                 // a function has none
  const BoundAttributes* attributes = nullptr;  // of the call that this is in
  std::string path = {};
  std::string valuePrefix = {};  // tells a function's values from those of its caller
  int depth = 0;
  int position = kBeforeNodes;
  std::unordered_map<std::string, Definition> names = {};
};

}  // namespace goldref
