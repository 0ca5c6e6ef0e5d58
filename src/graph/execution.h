#pragma once

#include <vector>

#include "graph/observer.h"
#include "graph/plan.h"

namespace goldref {

// The values of a graph while it runs. Once its results are collected, it can run again.
class Execution {
 public:
  Execution(const Graph& graph, const Plan& plan, const Workers& workers)
      : graph_(graph), plan_(plan), workers_(workers), cells_(graph.values.size()) {}

  const Value& operator[](ValueId id) const {
    const std::optional<Value>& constant = plan_.infos[id].constant;
    return constant ? *constant : cells_[id].own;
  }

  void set(ValueId id, Value value) { cells_[id].own = std::move(value); }

  // A value stays until it has been collected as often as it was kept.
  void keep(ValueId id) { ++cells_[id].keepers; }
  Value collect(ValueId id);

  void evaluate(const Site& site, const Plan::Step& step, std::vector<Diagnostic>& findings);

  // Shows the site's outputs to the observer, and frees what nothing else will read.
  void finish(const Site& site, const Plan::Step& step);

  std::optional<Observer> observer;
  std::uint64_t pass = 0;  // see Occasion

 private:
  struct Cell {
    Value own;
    int keepers = 0;
  };

  Value take(ValueId id, bool isLastUse);

  const Graph& graph_;
  const Plan& plan_;
  const Workers& workers_;
  std::vector<Cell> cells_;
  std::vector<const Value*> inputs_;
  std::vector<Value> outputs_;
};

}  // namespace goldref
