// The validator. It applies every rule to what is known of the graph's inputs, and records what a run has left to do.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "graph/step.h"

namespace goldref {

// What is known of each of the graph's inputs beyond its declaration.
using Bindings = std::vector<std::optional<TensorInfo>>;

struct Plan {
  struct Step {
    bool isFolded = false;         // its outputs are constants in `infos`
    Kernel kernel;                 // without an op if the node must be checked again with its data
    std::vector<ValueId> release;  // read for the last time
  };

  std::vector<TensorInfo> infos;  // one per value
  std::vector<Step> steps;        // one per site
  std::vector<Diagnostic> faults;
  std::vector<Diagnostic> warnings;
};

// A plan of types forgets every shape and constant, so its faults are those that no input could avoid.
enum class Facts : std::uint8_t { All, Types };

// Goes on past a fault, to find all that do not follow from it.
Plan makePlan(const Graph& graph, const Bindings& bindings, Facts facts = Facts::All);

// Compares the types that the model declares with those that the plan inferred.
void checkDeclarations(const Graph& graph, const Plan& plan, std::vector<Diagnostic>& diagnostics);

// The plans that were used last, for any number of threads.
class PlanCache {
 public:
  using Key = std::vector<Index>;

  // Appends all that a plan may depend on, of a value whose containers the model fixes.
  static void extend(Key& key, const Value& value);

  std::shared_ptr<const Plan> findOrMake(const Key& key, FunctionRef<Plan()> make) const;

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const Plan> plan;
  };

  mutable std::mutex mutex_;
  mutable std::list<Entry> entries_;  // the last used first
};

}  // namespace goldref
