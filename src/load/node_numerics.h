// Applies a numerics profile to the nodes of a model as they are loaded.
#pragma once

#include <set>

#include "core/function_ref.h"
#include "graph/graph.h"
#include "io/profile.h"

namespace goldref {

class NodeNumerics {
 public:
  explicit NodeNumerics(Profile profile) : profile_(std::move(profile)) {}

  // Whether the node is to be replaced by its operator's function body, and whether that was asked of it by name.
  struct BodyChoice {
    bool isWanted = false;
    bool isDemanded = false;
  };

  // Gives the site its datapath.
  BodyChoice apply(Site& site);

  // Once every node has been seen: the entries that name nothing.
  void reportUnmatched(FunctionRef<bool(const std::string&)> isKnownOperator,
                       std::vector<Diagnostic>& diagnostics) const;

 private:
  Profile profile_;
  std::set<const Settings*> matched_;
};

}  // namespace goldref
