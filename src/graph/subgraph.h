// A graph inside a node: a branch, or the body of a loop.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/execution.h"

namespace goldref {

// The graph's inputs are its parameters, and then the outer values that it reads. Those are inputs of the node too,
// at `capturePorts`. The node must leave shapes to eval.
class Subgraph {
 public:
  Subgraph(std::string name, Graph graph, std::vector<int> capturePorts)
      : name_(std::move(name)),
        graph_(std::move(graph)),
        parameterCount_(static_cast<int>(graph_.inputs.size() - capturePorts.size())),
        capturePorts_(std::move(capturePorts)) {}

  [[nodiscard]] const ValueInfo& parameter(int i) const { return graph_.inputs[i].info; }
  [[nodiscard]] const ValueInfo& result(int i) const { return graph_.outputs[i].info; }

  void requireCounts(int parameters, int results) const;

  // The type of a parameter for such an argument. It may be declared optional where the argument is not.
  [[nodiscard]] TensorInfo typeOfParameter(int i, const ValueType& argument) const;

  // The types of the results. Throws the faults that no shapes could avoid.
  std::vector<TensorInfo> checkTypes(Validation& v, const std::vector<TensorInfo>& arguments) const;

  // All that is known of the results. A fault of shape counts only if the subgraph is sure to run.
  std::vector<TensorInfo> check(Validation& v, const std::vector<TensorInfo>& arguments, bool isSureToRun) const;

 private:
  friend class SubgraphRunner;

  [[nodiscard]] int inputCount() const { return static_cast<int>(graph_.inputs.size()); }
  [[nodiscard]] int portOfCapture(int input) const { return capturePorts_[input - parameterCount_]; }
  [[nodiscard]] Bindings bind(const Validation& v, const std::vector<TensorInfo>& arguments) const;
  [[nodiscard]] std::vector<TensorInfo> resultsOf(const Plan& plan) const;

  std::string name_;
  Graph graph_;
  int parameterCount_;
  std::vector<int> capturePorts_;
  PlanCache plansOfTypes_;
  PlanCache plans_;
};

// Runs a subgraph any number of times within one eval. It keeps its plan while the arguments keep their shapes.
class SubgraphRunner {
 public:
  SubgraphRunner(const Subgraph& subgraph, Operands& io, const std::vector<ValueType>& argumentTypes);

  // Replaces the arguments with the results.
  void run(std::vector<Value>& values) { run(values, false); }

  // The same, but it takes the outer values, so that a branch can grow a sequence in place. Its values are
  // observed without the number of an iteration.
  void runLast(std::vector<Value>& values) { run(values, true); }

 private:
  void run(std::vector<Value>& values, bool isLast);
  void prepare(const std::vector<Value>& arguments);
  [[nodiscard]] const Value& inputValue(int i, const std::vector<Value>& arguments) const;

  const Subgraph& subgraph_;
  Operands& io_;
  std::vector<ValueType> types_;  // of the graph's inputs
  PlanCache::Key key_;
  PlanCache::Key plannedKey_;
  std::shared_ptr<const Plan> plan_;
  std::optional<Execution> execution_;
  Index iteration_ = 0;
};

}  // namespace goldref
