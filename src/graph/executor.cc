#include "graph/executor.h"

#include <algorithm>

#include "core/float_environment.h"
#include "core/names.h"

namespace goldref {
namespace {

constexpr std::size_t kCachedPlans = 16;

// Everything about the feeds that a plan depends on.
std::vector<Index> keyOf(const std::vector<std::optional<Value>>& feeds) {
  std::vector<Index> key;
  key.reserve(8 * feeds.size());
  for (const std::optional<Value>& feed : feeds) {
    if (feed && feed->isTensor()) {
      key.insert(key.end(), {static_cast<Index>(feed->tensor().dtype()), feed->tensor().rank()});
      key.insert(key.end(), feed->tensor().shape().begin(), feed->tensor().shape().end());
    } else {
      key.push_back(feed ? -1 - static_cast<Index>(feed->isSequence()) : -3);
    }
  }
  return key;
}

// The values of one run.
class Execution {
 public:
  Execution(const Graph& graph, const Plan& plan, const Workers& workers)
      : graph_(graph), plan_(plan), workers_(workers), computed_(graph.values.size()) {}

  const Value& operator[](ValueId id) const {
    const std::optional<Value>& constant = plan_.infos[id].constant;
    return constant ? *constant : computed_[id];
  }

  void set(ValueId id, Value value) { computed_[id] = std::move(value); }

  void evaluate(const Site& site, const Kernel& planned, std::vector<Diagnostic>& unpredictable) {
    inputs_.clear();
    for (const Port& port : site.inputs) inputs_.push_back(port.value == kLeftOut ? nullptr : &(*this)[port.value]);
    outputs_.assign(site.outputs.size(), {});
    try {
      for (Diagnostic& finding : planned.op ? planned.evaluate(inputs_, outputs_, workers_)
                                            : checkedWithData(site).evaluate(inputs_, outputs_, workers_)) {
        finding.origin = site.origin;
        unpredictable.push_back(std::move(finding));
      }
    } catch (const Error& error) {
      std::vector<Diagnostic> faults;
      record(error, site.origin, faults);
      throw Error(std::move(faults));
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (site.outputs[i].value != kLeftOut) set(site.outputs[i].value, std::move(outputs_[i]));
    }
  }

 private:
  [[nodiscard]] Kernel checkedWithData(const Site& site) const {
    std::vector<TensorInfo> infos(inputs_.size());
    std::vector<const TensorInfo*> inputs(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i] == nullptr) continue;
      const TensorInfo& planned = plan_.infos[site.inputs[i].value];
      infos[i] = planned.containers.empty() ? TensorInfo::like(*inputs_[i]) : planned;
      infos[i].constant = *inputs_[i];
      inputs[i] = &infos[i];
    }
    SymbolTable symbols;
    Kernel kernel = checkSite(graph_, site, inputs, symbols).kernel;
    if (!kernel.op)
      fail(Status::Unsupported, "support.dtype", "goldref does not evaluate this operator on these inputs");
    return kernel;
  }

  const Graph& graph_;
  const Plan& plan_;
  const Workers& workers_;
  std::vector<Value> computed_;
  std::vector<const Value*> inputs_;
  std::vector<Value> outputs_;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the value's type
void unshare(Value& value) {
  if (value.isTensor() && value.tensor().isShared()) value = value.tensor().clone();
  if (value.isSequence()) std::ranges::for_each(value.sequence(), unshare);
}

}  // namespace

Executor::Executor(Graph graph, int threads) : graph_(std::move(graph)), workers_(threads) {
  for (const GraphInput& input : graph_.inputs) {
    inputsByName_.emplace(input.info.name, inputs_.size());
    inputs_.push_back(input.info);
  }
  for (const GraphOutput& output : graph_.outputs) outputs_.push_back(output.info);
  for (ValueId id = 0; const GraphValue& value : graph_.values) valuesByName_.emplace(value.name, id++);
  valuesByName_.erase("");
}

std::vector<std::string> Executor::valueNames() const {
  std::vector<std::string> names;
  for (const GraphValue& value : graph_.values) {
    if (!value.name.empty()) names.push_back(value.name);
  }
  return names;
}

std::vector<ValueId> Executor::wantedValues(const std::vector<std::string>& names) const {
  std::vector<ValueId> wanted;
  for (const std::string& name : names) {
    const auto found = valuesByName_.find(name);
    if (found == valuesByName_.end()) {
      fail(Status::BadInput, "output.name", "the model has no tensor '{}'; its outputs are {}", name,
           namesOf(outputs_));
    }
    wanted.push_back(found->second);
  }
  if (names.empty()) {
    for (const GraphOutput& output : graph_.outputs) wanted.push_back(output.value);
  }
  return wanted;
}

RunResult Executor::run(std::vector<NamedValue> feeds, const RunOptions& options) const {
  std::vector<std::optional<Value>> ordered(inputs_.size());
  for (NamedValue& feed : feeds) {
    const auto found = inputsByName_.find(feed.name);
    if (found == inputsByName_.end()) failForUnknownInput(feed.name, inputs_);
    if (ordered[found->second]) fail(Status::BadInput, "input.repeated", "input '{}' is given twice", feed.name);
    ordered[found->second] = std::move(feed.value);
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const bool isOptional = !inputs_[i].containers.empty() && inputs_[i].containers.front() == Container::Optional;
    if (isOptional && !ordered[i]) ordered[i] = Value();
  }
  const DefaultFloatEnvironment environment;
  RunResult result = execute(std::move(ordered), wantedValues(options.outputs), options);
  for (NamedValue& output : result.outputs) unshare(output.value);
  return result;
}

std::shared_ptr<const Plan> Executor::planFor(const std::vector<std::optional<Value>>& feeds) const {
  std::vector<Index> key = keyOf(feeds);
  const std::scoped_lock lock(mutex_);
  if (const auto cached = std::ranges::find(plans_, key, &CachedPlan::key); cached != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, cached);
    return cached->plan;
  }

  Bindings bindings;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    const std::optional<Value>& feed = feeds[i];
    const GraphInput& input = graph_.inputs[i];
    if (!feed && !input.fallback) {
      fail(Status::BadInput, "input.missing", "input '{}' ({}) is not given", input.info.name, input.info.typeText());
    }
    bindings.emplace_back(feed ? TensorInfo::like(*feed) : TensorInfo::holding(*input.fallback));
  }
  auto plan = std::make_shared<const Plan>(makePlan(graph_, bindings));
  if (!plan->faults.empty()) throw Error(plan->faults);
  plans_.push_front({std::move(key), plan});
  if (plans_.size() > kCachedPlans) plans_.pop_back();
  return plan;
}

RunResult Executor::execute(std::vector<std::optional<Value>> feeds, std::span<const ValueId> wanted,
                            const RunOptions& options) const {
  const std::shared_ptr<const Plan> plan = planFor(feeds);
  Execution values(graph_, *plan, workers_);
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (std::optional<Value>& feed = feeds[i]) values.set(graph_.inputs[i].feed, std::move(*feed));
  }
  std::vector<bool> isWanted(graph_.values.size());
  for (const ValueId id : wanted) isWanted[id] = true;

  RunResult result;
  for (std::size_t index = 0; index < graph_.sites.size(); ++index) {
    const Site& site = graph_.sites[index];
    const Plan::Step& step = plan->steps[index];
    if (!step.isFolded) {
      const auto reportProgress = [&] {
        if (options.progress) callOut([&] { options.progress(site.origin, index, graph_.sites.size()); });
      };
      const Heartbeat heartbeat(reportProgress);
      reportProgress();
      values.evaluate(site, step.kernel, result.unpredictable);
    }
    for (const Port& output : site.outputs) {
      if (!options.observe || output.value == kLeftOut || graph_.values[output.value].name.empty()) continue;
      callOut([&] { options.observe(site.origin, graph_.values[output.value].name, values[output.value]); });
    }
    for (const ValueId id : step.release) {
      if (!isWanted[id]) values.set(id, {});
    }
  }
  result.outputs.reserve(wanted.size());
  for (const ValueId id : wanted) result.outputs.push_back({graph_.values[id].name, values[id]});
  return result;
}

}  // namespace goldref
