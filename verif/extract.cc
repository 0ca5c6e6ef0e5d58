#include "verif/extract.h"

#include <algorithm>

#include "core/fail.h"
#include "core/float_environment.h"
#include "graph/types.h"
#include "ops/boundary/nodes.h"
#include "verif/judge/replay.h"

namespace goldref {
namespace {

class Extractor {
 public:
  Extractor(const Graph& graph, const std::vector<NamedValue>& feeds, const Workers& workers,
            const ProgressCallback& progress)
      : replay_(graph, feeds, workers), progress_(progress) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) ids_.emplace(replay_.nameOf(id), id);
    for (const NamedValue& feed : feeds) fed_.insert(feed.name);
  }

  Extraction run(const NodeCase& node, const Dump* dump) {
    Extraction extraction;
    const std::map<ValueId, std::string> dumped = dump != nullptr ? namesIn(*dump) : std::map<ValueId, std::string>();
    const auto isDumped = [&](ValueId id) { return dumped.contains(id); };
    const auto readDumped = [&](ValueId id) { return fitting(id, dump->read(dumped.at(id), replay_.info(id))); };
    const Values inputs = valuesOf(node.reads(), isDumped, readDumped);
    for (const std::string& name : node.reads()) {
      const bool isWeight = node.isWeight(name) && !fed_.contains(name);
      (isWeight ? extraction.values.weights : extraction.values.inputs).push_back(caseValue(name, inputs));
      if (isDumped(ids_.at(name))) extraction.dumped.insert(name);
    }

    findings_.clear();
    const Values outputs = valuesOf(
        node.writes(), [&](ValueId id) { return inputs.contains(id); }, [&](ValueId id) { return inputs.at(id); });
    for (const std::string& name : node.writes()) extraction.values.outputs.push_back(caseValue(name, outputs));
    std::ranges::copy_if(findings_, std::back_inserter(extraction.unpredictable),
                         [](const Diagnostic& finding) { return !finding.tolerated; });
    return extraction;
  }

 private:
  // Neither an input of the graph nor a weight.
  [[nodiscard]] bool isResult(ValueId id) const {
    const Site* const site = replay_.producerOf(id);
    return site != nullptr && !site->origin.op.empty() && dynamic_cast<const ConstNode*>(site->node.get()) == nullptr;
  }

  [[nodiscard]] std::map<ValueId, std::string> namesIn(const Dump& dump) const {
    std::map<ValueId, std::string> names;
    for (const auto& [name, id] : ids_) {
      if (name.empty() || !isResult(id)) continue;
      if (const std::optional<std::string> found = dump.find(name)) names[id] = *found;
    }
    if (names.empty()) {
      fail(Status::BadInput, "extract.dump", "none of the {} given tensors is named after the output of a node",
           dump.names.size());
    }
    return names;
  }

  [[nodiscard]] Value fitting(ValueId id, Value value) const {
    const TensorInfo& planned = replay_.info(id);
    if (isOfType(value, planned) && (!value.isTensor() || planned.mayHaveShape(dimsOf(value.tensor().shape()))))
      return value;
    const auto textOf = [](const TensorInfo& info) { return info.text() + (info.hasRank() ? info.shapeText() : ""); };
    fail(Status::BadInput, "extract.dump", "the dumped '{}' is {}, not {}", replay_.nameOf(id),
         textOf(TensorInfo::like(value)), textOf(planned));
  }

  [[nodiscard]] CaseValue caseValue(const std::string& name, const Values& values) const {
    const ValueId id = ids_.at(name);
    return {{name, values.at(id)}, infoOf(values.at(id), replay_.info(id))};
  }

  // Goes back as far as values that are given, and holds none longer than it is needed.
  Values valuesOf(const std::vector<std::string>& names, FunctionRef<bool(ValueId)> isGiven,
                  FunctionRef<Value(ValueId)> given) {
    const auto isComputed = [&](ValueId id) { return isResult(id) && !isGiven(id); };
    std::unordered_map<ValueId, int> readers;
    for (const std::string& name : names) ++readers[ids_.at(name)];
    std::vector<const Site*> sites;
    for (auto site = replay_.graph().sites.rbegin(); site != replay_.graph().sites.rend(); ++site) {
      const auto isWanted = [&](ValueId id) { return readers.contains(id) && isComputed(id); };
      if (std::ranges::none_of(valuesAt(site->outputs), isWanted)) continue;
      sites.push_back(&*site);
      for (const ValueId id : valuesAt(site->inputs)) ++readers[id];
    }
    std::ranges::reverse(sites);

    Values values;
    const auto fetch = [&](ValueId id) {
      if (!values.contains(id)) values[id] = isGiven(id) ? given(id) : replay_.known(id);
    };
    for (std::size_t done = 0; done < sites.size(); ++done) {
      const Site& site = *sites[done];
      std::ranges::for_each(valuesAt(site.inputs), fetch);
      const Outputs outputs = evaluate(site, values, done, sites.size());
      for (std::size_t port = 0; port < outputs.size(); ++port) {
        const ValueId id = site.outputs[port].value;
        if (readers.contains(id) && isComputed(id)) values[id] = outputs[port];
      }
      for (const ValueId id : valuesAt(site.inputs)) {
        if (--readers[id] == 0) values.erase(id);
      }
    }
    for (const std::string& name : names) fetch(ids_.at(name));
    return values;
  }

  Outputs evaluate(const Site& site, const Values& values, std::size_t done, std::size_t total) {
    const auto beat = [&] { callOut([&] { progress_(site.origin, done, total); }); };
    const Heartbeat heartbeat(beat);
    beat();
    std::vector<Diagnostic> found;
    Outputs outputs = replay_.evaluate(site, replay_.inputsOf(site, values), &found);
    if (!found.empty()) record(Error(std::move(found)), site.origin, findings_);
    return outputs;
  }

  Replay replay_;
  const ProgressCallback& progress_;
  std::unordered_map<std::string, ValueId> ids_;  // the graph's own names come before those in its functions
  std::set<std::string> fed_;
  std::vector<Diagnostic> findings_;
};

}  // namespace

Extraction extract(const Graph& graph, const NodeCase& node, const std::vector<NamedValue>& feeds, const Dump* dump,
                   const Workers& workers, const ProgressCallback& progress) {
  const DefaultFloatEnvironment environment;
  return Extractor(graph, feeds, workers, progress).run(node, dump);
}

}  // namespace goldref
