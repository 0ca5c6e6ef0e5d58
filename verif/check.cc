#include "verif/check.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/float_environment.h"
#include "graph/types.h"
#include "io/hash.h"
#include "verif/compare.h"
#include "verif/judge/disturbance.h"
#include "verif/judge/statistics.h"

namespace goldref {
namespace {

constexpr std::size_t kFaultsThatAreRetried = 16;

bool isNarrowFloat(const Value& value) {
  return value.isTensor() && DTypeSet{DType::Float16, DType::BFloat16}.contains(value.tensor().dtype());
}

// Even of a short number, such as a saturated 1.
Margin lastPlaceOf(DType dtype) {
  Margin margin = Margin::inUnitsOf(dtype);
  margin.absolute = margin.leastUnit / 8;
  return margin;
}

std::string typeTextOf(const Value& value) {
  const TensorInfo info = TensorInfo::like(value);
  return value.isNone() ? "nothing" : info.text() + (info.hasRank() ? info.shapeText() : "");
}

// One output of a node, as goldref has it on the other implementation's inputs.
struct Result {
  const Site& site;
  const Inputs& inputs;
  int port;
  const Value& expected;
  const Value* disturbed;  // if a value on the way to it was rounded, and not dumped
};

}  // namespace

// Evaluates the graph once. A dumped tensor replaces goldref's own. One that was not dumped goes on twice: as it is,
// and disturbed.
class Checker::Pass {
 public:
  Pass(const Checker& checker, const std::vector<NamedValue>& feeds, const Dump& dump)
      : checker_(checker), graph_(checker.graph_), dump_(dump), replay_(graph_, feeds, checker.workers_) {
    std::set<std::string> unknown(dump.names.begin(), dump.names.end());
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const std::optional<std::string> name = replay_.nameOf(id).empty() ? std::nullopt : dump.find(replay_.nameOf(id));
      if (!name) continue;
      unknown.erase(*name);
      if (replay_.producerOf(id) != nullptr && !replay_.producerOf(id)->origin.op.empty()) dumped_[id] = *name;
    }
    if (dumped_.empty()) {
      fail(Status::BadInput, "check.empty", "none of the {} given tensors is named after the output of a node{}",
           dump.names.size(), dump.names.empty() ? "" : fmt::format("; the first is '{}'", dump.names.front()));
    }
    findings_.unpaired.assign(unknown.begin(), unknown.end());
  }

  Findings run(const ProgressCallback& progress) && {
    const std::vector<const Site*> needed = neededSites();
    for (std::size_t done = 0; done < needed.size(); ++done) {
      const Site& site = *needed[done];
      const auto beat = [&] {
        if (progress) callOut([&] { progress(site.origin, done, needed.size()); });
      };
      const Heartbeat heartbeat(beat);
      visit(site);
      for (const ValueId id : valuesAt(site.inputs)) release(id, 1);
      for (const ValueId id : valuesAt(site.outputs)) release(id, 0);
    }
    return std::move(findings_);
  }

 private:
  std::vector<const Site*> neededSites() {
    std::vector<const Site*> needed;
    for (auto site = graph_.sites.rbegin(); site != graph_.sites.rend(); ++site) {
      if (site->origin.op.empty()) continue;
      const std::vector<ValueId> outputs = valuesAt(site->outputs);
      if (std::ranges::none_of(outputs, [&](ValueId id) { return dumped_.contains(id) || readers_.contains(id); })) {
        if (!outputs.empty() && !replay_.isConstant(outputs.front())) findings_.unjudged.push_back(site->origin);
        continue;
      }
      needed.push_back(&*site);
      for (const ValueId id : valuesAt(site->inputs)) ++readers_[id];
    }
    std::ranges::reverse(needed);
    std::ranges::reverse(findings_.unjudged);
    return needed;
  }

  void release(ValueId id, int readers) {
    readers_[id] -= readers;
    if (readers_[id] > 0) return;
    values_.erase(id);
    disturbed_.erase(id);
  }

  [[nodiscard]] FloatRounding accumulatorFor(const Site& site, DType output) const {
    return accumulatorOf(checker_.declared_[replay_.positionOf(site)], output);
  }

  [[nodiscard]] Value read(ValueId id, const TensorInfo& expected) const {
    return dump_.read(dumped_.at(id), expected);
  }

  void visit(const Site& site) {
    const auto lost = std::ranges::find_if(site.inputs, [&](const Port& port) { return lost_.contains(port.value); });
    if (lost != site.inputs.end()) return giveUp(site, std::string(lost_.at(lost->value)));
    const Inputs inputs = replay_.inputsOf(site, values_);
    std::vector<Diagnostic> notes;
    Outputs outputs;
    try {
      outputs = replay_.evaluate(site, inputs, &notes);
    } catch (const Error& error) {
      if (findings_.faults.empty()) throw;
      return giveUp(site, "after the faults before it, " + error.diagnostics().front().text());
    }
    const Outputs disturbed = disturbedOutputs(site, inputs, outputs);
    const auto open = std::ranges::find(notes, Status::Unpredictable, &Diagnostic::status);
    for (int port = 0; port < std::ssize(outputs); ++port) {
      const ValueId id = site.outputs[port].value;
      if (id == kLeftOut) continue;
      const Result result{site, inputs, port, outputs[port], disturbed.empty() ? nullptr : &disturbed[port]};
      values_[id] = outputs[port];
      if (dumped_.contains(id)) {
        judge(result, open != notes.end() ? open->message : "");
      } else if (open != notes.end()) {
        lost_[id] = open->message;
      } else if (readers_.contains(id)) {
        passOn(result);
      }
    }
  }

  // Empty if no input is disturbed.
  Outputs disturbedOutputs(const Site& site, Inputs inputs, const Outputs& outputs) const {
    bool isDisturbed = false;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto found = disturbed_.find(site.inputs[i].value);
      if (found != disturbed_.end()) inputs[i] = found->second;
      isDisturbed = isDisturbed || found != disturbed_.end();
    }
    if (!isDisturbed) return {};
    try {
      Outputs disturbed = replay_.evaluate(site, inputs);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!areAlike(disturbed[i], outputs[i])) disturbed[i] = outputs[i];
      }
      return disturbed;
    } catch (const Error&) {
      return outputs;  // The disturbance changed a shape or an index. A later sample finds that again, if it matters.
    }
  }

  [[nodiscard]] Value disturb(const Disturbance& disturbance, const Result& result, const ErrorBound& bound) const {
    const DType dtype = result.expected.tensor().dtype();
    return disturbance.moved(result.site.outputs[result.port].value,
                             result.disturbed != nullptr ? *result.disturbed : result.expected,
                             typicalMargin(bound, dtype, accumulatorFor(result.site, dtype)));
  }

  [[nodiscard]] bool mayBeRounded(const Result& result) const {
    const ValueId id = result.site.outputs[result.port].value;
    return !isExact(result.site) && hasNumbers(result.expected) && !replay_.info(id).constant;
  }

  [[nodiscard]] ErrorBound boundFor(const Result& result) const {
    return boundOf(result.site, {result.inputs, result.port, result.expected.tensor(), checker_.workers_});
  }

  void passOn(const Result& result) {
    const ValueId id = result.site.outputs[result.port].value;
    if (mayBeRounded(result)) {
      const ErrorBound bound = boundFor(result);
      if (bound.isOpen)
        lost_[id] = fmt::format("it follows from the draws of '{}', which were not dumped", result.site.origin.node);
      disturbed_[id] = disturb({checker_.workers_, 0}, result, bound);
    } else if (result.disturbed != nullptr) {
      disturbed_[id] = *result.disturbed;
    }
  }

  // Goes on from the outputs that were dumped.
  void giveUp(const Site& site, const std::string& why) {
    for (const ValueId id : valuesAt(site.outputs)) {
      if (dumped_.contains(id)) {
        values_[id] = read(id, replay_.info(id));
        addLayer(site, id, values_[id]).unjudged = why;
        trusted_.emplace(id, TensorInfo::like(values_[id]));
      } else {
        lost_[id] = why;
      }
    }
  }

  // Each node is listed with the first layer that it leads to.
  Layer& addLayer(const Site& site, ValueId id, const Value& value) {
    const Region region = replay_.regionOf(id, [&](ValueId other) { return other != id && listed_.contains(other); });
    for (const Site& inner : region.sites) {
      for (const ValueId output : valuesAt(inner.outputs)) listed_.insert(output);
    }
    Layer layer{.node = site.origin, .position = replay_.positionOf(site), .tensor = replay_.nameOf(id)};
    layer.region = region.sites.empty() ? std::vector{site.origin} : originsOf(region.sites);
    layer.describe(value);
    return findings_.layers.emplace_back(std::move(layer));
  }

  [[nodiscard]] Region regionOf(ValueId id) const {
    return replay_.regionOf(id, [&](ValueId other) { return other != id && trusted_.contains(other); });
  }

  // The region of a result once more, from the dump. Nothing if that fails.
  [[nodiscard]] std::optional<Value> resample(const Result& last, int sample, bool forNearbyInputs) const {
    const Disturbance disturbance(checker_.workers_, sample);
    const ValueId output = last.site.outputs[last.port].value;
    const Region region = regionOf(output);
    Values given;
    for (const ValueId id : region.inputs) {
      if (!trusted_.contains(id)) continue;
      const Value value = values_.contains(id) ? values_.at(id) : read(id, trusted_.at(id));
      // An implementation that computes in float32 may hand on more than it shows.
      given[id] = isNarrowFloat(value) ? disturbance.moved(id, value, lastPlaceOf(value.tensor().dtype())) : value;
    }
    const auto step = [&](const Site& site, Inputs inputs) {
      const bool isLast = &site == &region.sites.back();
      for (std::size_t i = 0; isLast && forNearbyInputs && i < inputs.size(); ++i)
        inputs[i] = disturbance.rounded(site.inputs[i].value, inputs[i]);
      Outputs outputs = replay_.evaluate(site, inputs);
      for (int port = 0; !isLast && port < std::ssize(outputs); ++port) {
        const Result result{site, inputs, port, outputs[port], nullptr};
        if (site.outputs[port].value != kLeftOut && mayBeRounded(result))
          outputs[port] = disturb(disturbance, result, boundFor(result));
      }
      return outputs;
    };
    try {
      return replay_.run(region, std::move(given), step);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void blame(Layer& layer, std::string kind, std::string reason, std::optional<Picture> picture = std::nullopt) {
    layer.isFaulty = true;
    findings_.faults.push_back({.kind = std::move(kind),
                                .node = layer.node,
                                .tensor = layer.tensor,
                                .reason = std::move(reason),
                                .position = layer.position,
                                .region = layer.region,
                                .picture = std::move(picture)});
  }

  // `open` says why any result may be right, if it may.
  void judge(const Result& result, const std::string& open) {
    const ValueId id = result.site.outputs[result.port].value;
    const Value& expected = result.expected;
    TensorInfo info = infoOf(expected, replay_.info(id));
    const Value actual = read(id, info);
    Layer& layer = addLayer(result.site, id, expected);
    const bool areTensors = expected.isTensor() && actual.isTensor();
    if (areAlike(expected, actual)) {
      judgeNumbers(layer, result, actual.tensor(), open);
    } else if (typeTextOf(expected) != typeTextOf(actual) && (expected.isTensor() || actual.isTensor())) {
      const bool hasOtherShape = areTensors && expected.tensor().dtype() == actual.tensor().dtype();
      if (!hasOtherShape || !shapeDependsOnRounding(result)) {
        blame(layer, hasOtherShape ? "shape" : "type",
              fmt::format("it is {}, not {}", typeTextOf(actual), typeTextOf(expected)));
        return passOn(result);
      }
      layer.unjudged = "its shape depends on how a tensor was rounded that was not dumped";
    } else {
      const bool mustBeEqual = (isExact(result.site) && result.disturbed == nullptr) ||
                               checker_.overrides_.asksForBits(result.site.origin.op);
      if (const auto difference = differenceOf(actual, expected, mustBeEqual ? Tolerance{0, 0} : Tolerance()))
        blame(layer, "values", *difference);
    }
    values_[id] = actual;
    trusted_.emplace(id, std::move(info));
  }

  [[nodiscard]] bool shapeDependsOnRounding(const Result& result) const {
    for (int sample = 0; result.disturbed != nullptr && sample < kDisturbances; ++sample) {
      const std::optional<Value> other = resample(result, sample, false);
      if (!other || typeTextOf(*other) != typeTextOf(result.expected)) return true;
    }
    return false;
  }

  // Moving a number gives the same whether it is rounded before or after.
  [[nodiscard]] bool readsNarrowResults(const Result& result) const {
    const auto isNarrowResult = [&](ValueId id) {
      return trusted_.contains(id) && DTypeSet{DType::Float16, DType::BFloat16}.contains(trusted_.at(id).dtype);
    };
    const bool commutes = isExact(result.site) && isNarrowFloat(result.expected);
    return !commutes && std::ranges::any_of(valuesAt(result.site.inputs), isNarrowResult);
  }

  void judgeNumbers(Layer& layer, const Result& result, const Tensor& actual, const std::string& open) {
    const Tensor& expected = result.expected.tensor();
    if (bytesIn(expected) == bytesIn(actual)) return;
    const ErrorBound bound = boundFor(result);
    const FloatRounding accumulator = accumulatorFor(result.site, expected.dtype());
    const Margin units = Margin::inUnitsOf(expected.dtype());
    const std::optional<Margin> chosen = checker_.overrides_.marginFor(result.site.origin.op, units);
    const Margin margin = chosen                 ? *chosen
                          : isExact(result.site) ? units
                                                 : worstMargin(bound, expected.dtype(), accumulator);
    Spread spread;
    Comparison comparison{checker_.workers_, expected, actual, margin};
    const auto widen = [&](const Value& disturbed) {
      if (areAlike(disturbed, result.expected)) spread.add(expected, disturbed.tensor());
      comparison.spread = &spread;
    };
    if (result.disturbed != nullptr && !margin.isBitwise) widen(*result.disturbed);
    Errors errors = errorsOf(comparison);
    const bool forNearbyInputs = !chosen && bound.forNearbyInputs;
    const bool isUncertain = comparison.spread != nullptr || forNearbyInputs || (!chosen && readsNarrowResults(result));

    std::optional<std::string> statistics;
    if (errors.passes() && !chosen && comparison.spread == nullptr && result.site.node->table().stages.floatSums &&
        bound.magnitude) {
      statistics = faultOfStatistics(expected, errors, bound.terms, [&] { return sequentialErrors(result, margin); });
    }
    // Regions may overlap, so that to try each of many again would take the square of the time.
    const bool isOneOfMany = findings_.faults.size() >= kFaultsThatAreRetried && isHopeless(errors, expected.size(), 1);
    for (int sample = 0; isUncertain && !isOneOfMany && (statistics || !errors.passes()) && sample < kDisturbances;
         ++sample) {
      widen(resample(result, sample, forNearbyInputs).value_or(Value()));
      errors = errorsOf(comparison);
      if (errors.sums.errorSquares <= spread.allowedSquares(expected.size())) statistics.reset();
      if (isHopeless(errors, expected.size(), sample)) break;
    }
    layer.own = errors.sums;
    layer.largestShare = errors.largestShare;
    if (errors.passes() && !statistics) return;
    if (bound.isOpen || !open.empty()) {
      layer.unjudged = bound.isOpen ? "ONNX names no generator of random numbers" : open;
      return;
    }
    const Picture picture = pictureOf(comparison);
    blame(layer, statistics ? "statistics" : "values", statistics.value_or(describe(picture)), picture);
  }

  // Of the declared datapath, or else of a plain loop.
  [[nodiscard]] Errors sequentialErrors(const Result& result, const Margin& margin) const {
    const Tensor& expected = result.expected.tensor();
    Site site = result.site;
    site.datapath.floatSums = checker_.declared_[replay_.positionOf(site)].value_or(
        FloatAccumulation{.rounding = {.format = accumulatorFor(site, expected.dtype()).format}});
    return errorsOf({checker_.workers_, expected, replay_.evaluate(site, result.inputs)[result.port].tensor(), margin});
  }

  const Checker& checker_;
  const Graph& graph_;
  const Dump& dump_;
  Replay replay_;
  std::unordered_map<ValueId, std::string> dumped_;
  std::unordered_map<ValueId, TensorInfo> trusted_;  // dumped, and taken as the input of what follows
  std::unordered_map<ValueId, std::string> lost_;    // neither dumped nor computable, and why
  std::set<ValueId> listed_;
  std::unordered_map<ValueId, int> readers_;
  Values values_;
  Values disturbed_;
  Findings findings_;
};

Checker::Checker(Graph graph, Overrides overrides, int threads)
    : graph_(std::move(graph)), overrides_(std::move(overrides)), workers_(threads) {
  overrides_.requireOperatorsIn(graph_);
  for (Site& site : graph_.sites) {
    declared_.push_back(site.node->table().stages.floatSums ? site.datapath.floatSums : std::nullopt);
    if (overrides_.asksForBits(site.origin.op)) continue;
    site.datapath.floatSums.reset();
    site.demanded.floatSums = false;
  }
}

Findings Checker::check(const std::vector<NamedValue>& feeds, const Dump& dump,
                        const ProgressCallback& progress) const {
  const DefaultFloatEnvironment environment;
  return Pass(*this, feeds, dump).run(progress);
}

}  // namespace goldref
