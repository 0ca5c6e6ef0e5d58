#include "graph/subgraph.h"

#include <algorithm>

#include "graph/types.h"
#include "numeric/split_mix.h"

namespace goldref {
namespace {

void extendWithType(PlanCache::Key& key, const ValueType& type) {
  key.insert(key.end(), {static_cast<Index>(type.dtype), std::ssize(type.containers)});
  for (const Container container : type.containers) key.push_back(static_cast<Index>(container));
}

}  // namespace

void Subgraph::requireCounts(int parameters, int results) const {
  require(parameterCount_ == parameters, "subgraph.inputs", "{} must have {} inputs, but has {}", name_, parameters,
          parameterCount_);
  require(std::ssize(graph_.outputs) == results, "subgraph.outputs", "{} must have {} outputs, but has {}", name_,
          results, graph_.outputs.size());
}

TensorInfo Subgraph::typeOfParameter(int i, const ValueType& argument) const {
  const ValueType declared = TensorInfo::of(parameter(i));
  if (mayBeSameType(declared, argument)) return typeOnly(argument);
  require(unwrappedFrom(Container::Optional, declared) == argument, "subgraph.type",
          "input '{}' of {} is declared as {}, but is given {}", parameter(i).name, name_, parameter(i).typeText(),
          argument.text());
  return typeOnly(declared);
}

Bindings Subgraph::bind(const Validation& v, const std::vector<TensorInfo>& arguments) const {
  Bindings bindings;
  for (int i = 0; i < parameterCount_; ++i) {
    const TensorInfo type = typeOfParameter(i, arguments[i]);
    bindings.emplace_back(type.containers.empty() ? arguments[i] : type);
  }
  for (int i = parameterCount_; i < inputCount(); ++i) bindings.emplace_back(v.input(portOfCapture(i)));
  return bindings;
}

std::vector<TensorInfo> Subgraph::resultsOf(const Plan& plan) const {
  std::vector<TensorInfo> results;
  for (const GraphOutput& output : graph_.outputs) {
    // Even where the results are constants, the subgraph has to run: it may fail.
    results.emplace_back(plan.infos[output.value]).constant.reset();
  }
  return results;
}

std::vector<TensorInfo> Subgraph::checkTypes(Validation& v, const std::vector<TensorInfo>& arguments) const {
  Bindings bindings = bind(v, arguments);
  PlanCache::Key key;
  for (std::optional<TensorInfo>& binding : bindings) {
    extendWithType(key, binding.emplace(typeOnly(binding.value_or(TensorInfo()))));
  }
  // Without the cache, each level of nesting would double the work.
  const std::shared_ptr<const Plan> plan = plansOfTypes_.findOrMake(key, [&] {
    Plan made = makePlan(graph_, bindings, Facts::Types);
    std::vector<Diagnostic> findings;
    checkDeclarations(graph_, made, findings);
    for (Diagnostic& finding : findings)
      (finding.tolerated ? made.warnings : made.faults).push_back(std::move(finding));
    return made;
  });
  if (!plan->faults.empty()) throw Error(plan->faults);
  v.warnings.insert(v.warnings.end(), plan->warnings.begin(), plan->warnings.end());
  return resultsOf(*plan);
}

std::vector<TensorInfo> Subgraph::check(Validation& v, const std::vector<TensorInfo>& arguments,
                                        bool isSureToRun) const {
  std::vector<TensorInfo> types = checkTypes(v, arguments);
  const Plan plan = makePlan(graph_, bind(v, arguments));
  if (plan.faults.empty()) return resultsOf(plan);
  if (isSureToRun) throw Error(plan.faults);
  return types;
}

SubgraphRunner::SubgraphRunner(const Subgraph& subgraph, Operands& io, const std::vector<ValueType>& argumentTypes)
    : subgraph_(subgraph), io_(io) {
  for (int i = 0; i < subgraph.inputCount(); ++i) {
    if (i < subgraph.parameterCount_) {
      types_.push_back(subgraph.typeOfParameter(i, argumentTypes[i]));
    } else {
      types_.push_back(io.inputType(subgraph.portOfCapture(i)));
    }
  }
}

const Value& SubgraphRunner::inputValue(int i, const std::vector<Value>& arguments) const {
  return i < subgraph_.parameterCount_ ? arguments[i] : io_.value(subgraph_.portOfCapture(i));
}

void SubgraphRunner::prepare(const std::vector<Value>& arguments) {
  const Graph& graph = subgraph_.graph_;
  key_.clear();
  for (int i = 0; i < subgraph_.inputCount(); ++i) {
    const Value& value = inputValue(i, arguments);
    // A plugin may settle a type only once it has data.
    if (!isOfType(value, types_[i])) {
      fail(Status::Invalid, "subgraph.type", "input '{}' of {} must stay {}", graph.inputs[i].info.name,
           subgraph_.name_, types_[i].text());
    }
    extendWithType(key_, types_[i]);
    if (types_[i].containers.empty()) PlanCache::extend(key_, value);
  }
  if (execution_ && key_ == plannedKey_) return;

  execution_.reset();
  plannedKey_ = key_;
  plan_ = subgraph_.plans_.findOrMake(key_, [&] {
    Bindings bindings;
    for (int i = 0; i < subgraph_.inputCount(); ++i) bindings.emplace_back(infoOf(inputValue(i, arguments), types_[i]));
    return makePlan(graph, bindings);
  });
  if (!plan_->faults.empty()) throw Error(plan_->faults);
  execution_.emplace(graph, *plan_, io_.workers());
}

void SubgraphRunner::run(std::vector<Value>& values, bool isLast) {
  Heartbeat::beatOnThisThread();
  prepare(values);
  const Graph& graph = subgraph_.graph_;
  Execution& execution = *execution_;  // NOLINT(bugprone-unchecked-optional-access): prepare made it
  for (int i = 0; i < subgraph_.inputCount(); ++i) {
    if (i < subgraph_.parameterCount_) {
      execution.set(graph.inputs[i].feed, std::move(values[i]));
    } else {
      const int port = subgraph_.portOfCapture(i);
      execution.set(graph.inputs[i].feed, isLast ? io_.take(port) : io_.value(port));
    }
  }
  for (const GraphOutput& output : graph.outputs) execution.keep(output.value);
  const std::optional<Index> iteration = isLast ? std::nullopt : std::optional(iteration_++);
  execution.pass = iteration ? splitMix(io_.occasion.pass, *iteration) : io_.occasion.pass;
  if (const ObservedSite* const owner = io_.occasion.observed) {
    const Observer& observer = execution.observer.emplace(*owner, subgraph_.name_, graph, iteration);
    for (const GraphInput& input : graph.inputs) observer.show({}, input.feed, execution[input.feed]);
  }

  std::vector<Diagnostic> findings;
  for (std::size_t index = 0; index < graph.sites.size(); ++index) {
    const Plan::Step& step = plan_->steps[index];
    if (!step.isFolded) execution.evaluate(graph.sites[index], step, findings);
    execution.finish(graph.sites[index], step);
  }
  // A node is named once, however many iterations it is unpredictable in.
  for (Diagnostic& finding : findings) {
    const auto isRepeat = [&](const Diagnostic& earlier) {
      return earlier.rule == finding.rule && earlier.origin.node == finding.origin.node &&
             earlier.origin.path == finding.origin.path;
    };
    if (std::ranges::none_of(io_.findings, isRepeat)) io_.findings.push_back(std::move(finding));
  }
  values.clear();
  for (const GraphOutput& output : graph.outputs) values.push_back(execution.collect(output.value));
  for (const GraphInput& input : graph.inputs) execution.set(input.feed, {});  // those that no node read
}

}  // namespace goldref
