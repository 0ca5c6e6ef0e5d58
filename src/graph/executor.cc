#include "graph/executor.h"

#include <algorithm>
#include <limits>

#include "core/float_environment.h"
#include "core/names.h"
#include "graph/execution.h"

namespace goldref {
namespace {

constexpr Index kNotFed = std::numeric_limits<Index>::min();  // in a key

void unshare(Value& value) {
  if (value.isTensor() && value.tensor().isShared()) value = value.tensor().clone();
  if (value.isSequence()) std::ranges::for_each(value.sequenceToChange(), unshare);
  if (value.isMap()) value = Value::Map{value.map().keys.clone(), value.map().values.clone()};
}

}  // namespace

Executor::Executor(Graph graph, int threads) : graph_(std::move(graph)), workers_(threads), inputs_(graph_) {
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
  Feeds ordered = inputs_.order(std::move(feeds));
  const DefaultFloatEnvironment environment;
  RunResult result = execute(std::move(ordered), wantedValues(options.outputs), options);
  for (NamedValue& output : result.outputs) unshare(output.value);
  return result;
}

std::shared_ptr<const Plan> Executor::planFor(const Feeds& feeds) const {
  PlanCache::Key key;
  key.reserve(8 * feeds.size());
  for (const std::optional<Value>& feed : feeds) feed ? PlanCache::extend(key, *feed) : key.push_back(kNotFed);
  return plans_.findOrMake(key, [&] { return planForFeeds(graph_, feeds); });
}

RunResult Executor::execute(Feeds feeds, std::span<const ValueId> wanted, const RunOptions& options) const {
  const std::shared_ptr<const Plan> plan = planFor(feeds);
  Execution values(graph_, *plan, workers_);
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (std::optional<Value>& feed = feeds[i]) values.set(graph_.inputs[i].feed, std::move(*feed));
  }
  for (const ValueId id : wanted) values.keep(id);
  if (options.observe) values.observer.emplace(graph_, options);

  std::vector<Diagnostic> findings;
  for (std::size_t index = 0; index < graph_.sites.size(); ++index) {
    const Site& site = graph_.sites[index];
    const Plan::Step& step = plan->steps[index];
    if (!step.isFolded) {
      const auto reportProgress = [&] {
        if (options.progress) callOut([&] { options.progress(site.origin, index, graph_.sites.size()); });
      };
      const Heartbeat heartbeat(reportProgress);
      reportProgress();
      values.evaluate(site, step, findings);
    }
    values.finish(site, step);
  }
  RunResult result;
  for (Diagnostic& finding : findings)
    (finding.tolerated ? result.overflows : result.unpredictable).push_back(std::move(finding));
  result.outputs.reserve(wanted.size());
  for (const ValueId id : wanted) result.outputs.push_back({graph_.values[id].name, values.collect(id)});
  return result;
}

}  // namespace goldref
