#include "verif/judge/replay.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "graph/feeds.h"
#include "ops/boundary/nodes.h"

namespace goldref {

namespace {

// A longer region would hold too many of them at once.
constexpr int kSitesThatKeepConstants = 32;

}  // namespace

std::vector<ValueId> valuesAt(const std::vector<Port>& ports) {
  std::vector<ValueId> ids;
  for (const Port& port : ports) {
    if (port.value != kLeftOut) ids.push_back(port.value);
  }
  return ids;
}

bool isExact(const Site& site) {
  const Numerics numerics = site.node->table().numerics;
  return !site.hasSubgraphs && (numerics == Numerics::Copied || numerics == Numerics::Exact);
}

Replay::Replay(const Graph& graph, const std::vector<NamedValue>& feeds, const Workers& workers)
    : graph_(graph),
      workers_(workers),
      positions_(graph.values.size()),
      consumers_(graph.values.size()),
      isConstant_(graph.values.size()) {
  const Feeds ordered = InputList(graph).order(feeds);
  plan_ = planForFeeds(graph, ordered);
  Values given;
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    if (const std::optional<Value>& feed = ordered[i]) given[graph.inputs[i].feed] = *feed;
  }
  for (std::size_t index = 0; index < graph.sites.size(); ++index) {
    const Site& site = graph.sites[index];
    const Plan::Step& step = plan_.steps[index];
    for (const ValueId id : valuesAt(site.outputs)) positions_[id] = index;
    if (dynamic_cast<const PlaceholderNode*>(site.node.get()) != nullptr && !step.isFolded) {
      inputsByName_.emplace(nameOf(site.outputs[0].value), site.outputs[0].value);
      fed_[site.outputs[0].value] = evaluate(site, inputsOf(site, given))[0];
      continue;
    }
    const std::vector<ValueId> inputs = valuesAt(site.inputs);
    const bool makesConstants =
        step.isFolded ||
        (step.kernel.mayFold && std::ranges::all_of(inputs, [&](ValueId id) { return isConstant(id); }));
    for (const ValueId id : valuesAt(site.outputs)) {
      isConstant_[id] = makesConstants;
    }
    for (const ValueId id : inputs) consumers_[id].push_back(&site);
  }
}

std::size_t Replay::positionOf(const Site& site) const { return positions_[valuesAt(site.outputs).front()]; }

Value Replay::known(ValueId id) const {
  if (const std::optional<Value>& constant = info(id).constant) return *constant;
  if (const auto fed = fed_.find(id); fed != fed_.end()) return fed->second;
  std::vector<ValueId> ends;
  const auto isAtHand = [&](ValueId other) { return info(other).constant || computed_.contains(other); };
  for (const Site* const site : sitesBefore(id, isAtHand, ends)) {
    const Outputs outputs = evaluate(*site, inputsOf(*site, computed_));
    for (std::size_t i = 0; i < outputs.size(); ++i) computed_[site->outputs[i].value] = outputs[i];
  }
  return computed_.at(id);
}

Inputs Replay::inputsOf(const Site& site, const Values& values) const {
  Inputs inputs;
  for (const Port& port : site.inputs) {
    const auto found = values.find(port.value);
    inputs.push_back(port.value == kLeftOut ? Value() : found != values.end() ? found->second : known(port.value));
  }
  return inputs;
}

Outputs Replay::evaluate(const Site& site, const Inputs& inputs, std::vector<Diagnostic>* findings) const {
  std::vector<const Value*> operands;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    operands.push_back(site.inputs[i].value == kLeftOut ? nullptr : &inputs[i]);
  Outputs outputs(site.outputs.size());
  Heartbeat::beatOnThisThread();
  try {
    std::vector<Diagnostic> found =
        kernelFor(graph_, site, operands, plan_.infos).evaluate(operands, outputs, workers_);
    if (findings != nullptr) *findings = std::move(found);
  } catch (const Error& error) {
    std::vector<Diagnostic> faults;
    record(error, site.origin, faults);
    throw Error(std::move(faults));
  }
  return outputs;
}

std::vector<const Site*> Replay::sitesBefore(ValueId output, FunctionRef<bool(ValueId)> isEnd,
                                             std::vector<ValueId>& ends) const {
  std::set<const Site*> sites;
  std::unordered_set<ValueId> seen{output};
  for (std::vector<ValueId> open{output}; !open.empty();) {
    const ValueId id = open.back();
    open.pop_back();
    if (isEnd(id)) {
      ends.push_back(id);
    } else if (sites.insert(&siteOf(id)).second) {
      for (const ValueId input : valuesAt(siteOf(id).inputs)) {
        if (seen.insert(input).second) open.push_back(input);
      }
    }
  }
  return {sites.begin(), sites.end()};
}

Region Replay::regionOf(ValueId output, FunctionRef<bool(ValueId)> isStart) const {
  Region region{output};
  for (const Site* const site :
       sitesBefore(output, [&](ValueId id) { return isKnown(id) || isStart(id); }, region.inputs))
    region.sites.push_back(*site);
  std::erase_if(region.inputs, [&](ValueId id) { return isConstant(id); });
  std::ranges::sort(region.inputs);
  return region;
}

Value Replay::run(const Region& region, Values values, Step step) const {
  std::unordered_map<ValueId, int> readers{{region.output, 1}};
  for (const Site& site : region.sites) {
    for (const ValueId id : valuesAt(site.inputs)) ++readers[id];
  }
  for (const Site& site : region.sites) {
    const Outputs outputs = step(site, inputsOf(site, values));
    // A sibling of the output that is wanted may be among the region's inputs, and then stays as it is.
    for (std::size_t i = 0; i < outputs.size(); ++i) values.try_emplace(site.outputs[i].value, outputs[i]);
    for (const ValueId id : valuesAt(site.inputs)) {
      if (--readers[id] == 0) values.erase(id);
    }
    if (std::ssize(region.sites) > kSitesThatKeepConstants) forgetConstants();
  }
  const auto found = values.find(region.output);
  return found != values.end() ? found->second : known(region.output);
}

Value Replay::run(const Region& region, Values values) const {
  return run(region, std::move(values), [&](const Site& site, const Inputs& inputs) { return evaluate(site, inputs); });
}

}  // namespace goldref
