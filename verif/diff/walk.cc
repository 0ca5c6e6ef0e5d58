#include "verif/diff/walk.h"

#include <algorithm>

#include "core/float_environment.h"
#include "ops/elementwise/nodes.h"
#include "ops/quantize/nodes.h"
#include "verif/compare.h"
#include "verif/diff/kinds.h"
#include "verif/diff/miscoding.h"
#include "verif/diff/pairs.h"
#include "verif/diff/search.h"
#include "verif/diff/trial.h"
#include "verif/judge/disturbance.h"

namespace goldref {
namespace {

constexpr std::size_t kLargestNamedRegion = 256;  // past that, equal names are a coincidence
constexpr double kHugeSquares = 0x1p80;           // below that, no sum overflows a type with 8 bits of exponent

class Walk {
 public:
  explicit Walk(const Route& route)
      : route_(route), a_(route.a), b_(route.b), workers_(a_.workers()), names_(a_, b_), pairs_(a_, b_) {}

  Walked run() && {
    for (const PairedInput& input : route_.inputs) pairInput(input);
    pairOutputs();
    std::vector<const Site*> needed;
    for (const Site& site : b_.graph().sites) {
      const auto isMade = [&](ValueId id) { return pairs_.inSecond().isNeeded(id) && !b_.isKnown(id); };
      if (std::ranges::none_of(valuesAt(site.outputs), isMade)) continue;
      needed.push_back(&site);
      for (const ValueId id : valuesAt(site.inputs)) ++readers_[id];
    }
    for (std::size_t done = 0; done < needed.size(); ++done) {
      const auto beat = [&] {
        if (route_.progress) callOut([&] { route_.progress(needed[done]->origin, done, needed.size()); });
      };
      const Heartbeat heartbeat(beat);
      visit(*needed[done]);
    }
    for (const auto& [b, a] : outputs_) {
      if (b_.isKnown(b)) judgeOutput(a, b, b_.known(b));
    }
    for (const Site* const site : needed) {
      if (!judged_.contains(b_.positionOf(*site))) walked_.findings.unjudged.push_back(site->origin);
    }
    for (const ValueId id : failedInside_) walked_.passedInside.erase(id);
    return std::move(walked_);
  }

 private:
  void pairInput(const PairedInput& input) {
    const ValueId a = a_.inputNamed(input.a);
    const ValueId b = b_.inputNamed(input.b);
    pairs_.runFirstUpTo(a);
    const Value value = b_.known(b);
    if (!hasNumbers(value)) return;
    adopt(b, {a, input.arrangement, readingOf(value.tensor(), codingOf(b_, b, {}), workers_)});
  }

  void pairOutputs() {
    const auto namesOf = [](const Graph& graph) {
      std::vector<std::string> names;
      for (const GraphOutput& output : graph.outputs) names.push_back(output.info.name);
      return names;
    };
    const std::vector<std::string> ofA = namesOf(a_.graph());
    const std::vector<std::string> ofB = namesOf(b_.graph());
    const auto partners = pairEnds(ofA, ofB);
    for (std::size_t i = 0; i < ofB.size(); ++i) {
      if (const std::optional<std::size_t> partner = partners[i]) {
        outputs_.emplace(b_.graph().outputs[i].value, a_.graph().outputs[*partner].value);
      } else {
        walked_.findings.unpaired.push_back(ofB[i]);
      }
    }
    for (std::size_t i = 0; i < ofA.size(); ++i) {
      if (!std::ranges::contains(partners, std::optional(i))) walked_.findings.unpairedInFirst.push_back(ofA[i]);
    }
  }

  void visit(const Site& site) {
    const Inputs inputs = b_.inputsOf(site, live_);
    const Outputs outputs = b_.evaluate(site, inputs);
    for (std::size_t port = 0; port < outputs.size(); ++port) {
      if (site.outputs[port].value != kLeftOut) live_[site.outputs[port].value] = outputs[port];
    }
    noteOverflowRisk(site, inputs, outputs);
    for (const ValueId id : valuesAt(site.outputs)) {
      if (const auto output = outputs_.find(id); output != outputs_.end()) {
        judgeOutput(output->second, id, live_[id]);
      } else if (hasNumbers(live_[id]) && pairs_.inSecond().isNeeded(id) && !pairs_.isHeld(id)) {
        pairTensor(id, live_[id]);
      }
    }
    for (const ValueId id : valuesAt(site.inputs)) {
      if (--readers_[id] == 0) live_.erase(id);
    }
  }

  void noteOverflowRisk(const Site& site, const Inputs& inputs, const Outputs& outputs) {
    if (isExact(site) || !hasNumbers(outputs[0]) || !kFloatTypes.contains(outputs[0].tensor().dtype())) return;
    const DType dtype = outputs[0].tensor().dtype();
    const auto isHuge = [&](ValueId id) { return pairs_.find(id) != nullptr && pairs_.find(id)->isHuge; };
    if (dtype != DType::Float16 && std::ranges::none_of(valuesAt(site.inputs), isHuge)) return;
    const ErrorBound bound = boundOf(site, {inputs, 0, outputs[0].tensor(), workers_});
    const double sum = bound.largestSum ? bound.largestSum() : 0;
    if (sum > largestValue(dtype)) walked_.findings.risks.push_back({site.origin, dtype, sum});
  }

  // Quantizers leave out a Relu or a Clip whose work the next quantization does. So a tensor that is only ever
  // quantized counts as clipped already.
  [[nodiscard]] Reading read(ValueId id, const Tensor& tensor) const {
    Reading reading = readingOf(tensor, codingOf(b_, id, live_), workers_);
    const std::vector<const Site*>& readers = b_.consumersOf(id);
    const auto quantizes = [&](const Site* site) {
      return dynamic_cast<const QuantizeNode*>(site->node.get()) != nullptr && site->inputs[0].value == id &&
             codingOf(b_, site->outputs[0].value, {}) == codingOf(b_, readers[0]->outputs[0].value, {});
    };
    if (readers.empty() || outputs_.contains(id) || !std::ranges::all_of(readers, quantizes)) return reading;
    const ValueId codes = readers[0]->outputs[0].value;
    const std::optional<Coding> coding = codingOf(b_, codes, {});
    if (!coding || coding->scale.size() != 1) return reading;
    const auto [low, high] = formatOfCodes(*coding, b_.info(codes).dtype, {}, workers_).range.value();
    reading.format.range = {inType(low, tensor.dtype(), workers_), inType(high, tensor.dtype(), workers_)};
    reading.numbers =
        evaluateAlone(ClipNode(), {tensor, reading.format.range->first, reading.format.range->second}, workers_);
    reading.isClipped = true;
    return reading;
  }

  // Whether it only changes the format of a paired tensor, which leaves nothing to judge.
  [[nodiscard]] const Partner* sourceOfConversion(ValueId id) const {
    const std::optional<ValueId> source = convertedValueOf(b_, id);
    return source ? pairs_.find(*source) : nullptr;
  }

  void pairTensor(ValueId id, const Value& value) {
    if (route_.banned.contains(unconverted(b_, id))) return;
    const Partner* const source = sourceOfConversion(id);
    ValueId named = names_.partnerOf(id).value_or(kLeftOut);
    if (named != kLeftOut && (pairs_.isPaired(named) || !pairs_.inFirst().isNeeded(named))) named = kLeftOut;
    if (source != nullptr && (named == kLeftOut || convertedValueOf(a_, named) != source->a))
      return convert(id, value, *source);

    const Reading reading = read(id, value.tensor());
    const Region region = pairs_.regionOfB(id);
    std::optional<Ruling> byName;
    if (named != kLeftOut && isComparable(named, reading) &&
        pairs_.regionOfA(named).sites.size() <= kLargestNamedRegion) {
      byName = tryPair(named, region, reading, false);
      const bool isSameNode = kindOf(a_.siteOf(named)) == kindOf(region.sites.back()) && byName->arrangement &&
                              byName->arrangement->first != byName->arrangement->second;
      if (!byName->fault || isSameNode) return accept(named, value, region, reading, std::move(*byName), false);
    }
    const bool isSums =
        region.sites.back().origin.op == "Cast" && b_.info(region.sites.back().inputs[0].value).dtype == DType::Int32;
    const std::optional<Guess> guess =
        reading.isReal() && !isSums && source == nullptr ? guessFor(region, reading) : std::nullopt;
    if (guess && guess->partner != named && (guess->isNear || !byName)) {
      Ruling ruling = tryPair(guess->partner, region, reading, false);
      const bool isSuspect =
          ruling.fault && guess->isTwin && !byName && !names_.isClaimed(guess->partner) && mayEndRegion(region);
      if (isSuspect || (!ruling.fault && ruling.unjudged.empty()))
        return accept(guess->partner, value, region, reading, std::move(ruling), true);
    }
    if (byName && byName->arrangement) accept(named, value, region, reading, std::move(*byName), false);
  }

  // A guess that fails needs a firm end. Data movement may be a change of layout, and a product may still lack its
  // scale or its bias. The next tensor settles either.
  [[nodiscard]] bool mayEndRegion(const Region& region) const {
    const Site& principal = *principalOf(b_, region);
    const std::vector<const Site*>& readers = b_.consumersOf(region.output);
    const bool getsBias =
        readers.size() == 1 && readers[0]->origin.op == "Add" &&
        std::ranges::any_of(valuesAt(readers[0]->inputs), [&](ValueId id) { return b_.isConstant(id); });
    return principal.node->table().numerics != Numerics::Copied && !(isHeavy(principal) && getsBias);
  }

  [[nodiscard]] bool isComparable(ValueId a, const Reading& reading) const {
    const TensorInfo& info = a_.info(a);
    return info.containers.empty() && kRealTypes.contains(info.dtype) &&
           reading.isReal() == (kAllFloatTypes.contains(info.dtype) || codingOf(a_, a, {}));
  }

  [[nodiscard]] std::optional<Guess> guessFor(const Region& region, const Reading& reading) const {
    std::vector<ValueId> start;
    for (const ValueId input : region.inputs) {
      if (pairs_.find(input) != nullptr) start.push_back(pairs_.find(input)->a);
    }
    const auto find = [&](ValueId a) { return pairs_.isPaired(a) ? &pairs_.standInFor(a, region).first : nullptr; };
    return guessPartner(a_, pairs_.inFirst(), start, find, b_, region, reading);
  }

  [[nodiscard]] Ruling tryPair(ValueId a, const Region& region, const Reading& reading, bool isOutput) const {
    const Values givenToB = pairs_.heldFor(region);
    Case given{a_, b_, route_.overrides, pairs_.regionOfA(a), region, {}, {}, givenToB, reading};
    for (const ValueId input : given.ofA.inputs) {
      if (!pairs_.isPaired(input)) continue;
      const auto [value, format] = pairs_.standInFor(input, region);
      given.givenToA[input] = value;
      if (format != nullptr) given.foreign[input] = *format;
    }
    if (isOutput) given.reordering = Reordering::Channels;
    // Two Transposes that disagree are a fault, not a matter of layout.
    const auto transposes = [](const Region& some) {
      return !some.sites.empty() && some.sites.back().origin.op == "Transpose";
    };
    if (transposes(given.ofA) && transposes(region)) given.reordering = Reordering::None;
    given.mayReshape = !isOutput && given.reordering != Reordering::None;
    Ruling ruling = judge(std::move(given));
    const auto original = [&](ValueId id) {
      return pairs_.find(id) != nullptr ? pairs_.ownNumbersOf(*pairs_.find(id)) : std::nullopt;
    };
    if (ruling.fault) traceToCoding(b_, region, givenToB, original, *ruling.fault);
    return ruling;
  }

  std::size_t addLayer(ValueId a, const Region& region, const Value& value) {
    const Site* const principal = principalOf(b_, region);
    const Site& site = principal != nullptr ? *principal : b_.siteOf(region.output);
    Layer layer{.node = site.origin,
                .position = b_.positionOf(site),
                .tensor = b_.nameOf(region.output),
                .partner = a_.nameOf(a)};
    layer.region = originsOf(region.sites);
    layer.describe(value);
    for (const Site& inner : region.sites) judged_.insert(b_.positionOf(inner));
    walked_.findings.layers.push_back(std::move(layer));
    return walked_.findings.layers.size() - 1;
  }

  // A wrong axis may only reorder a tensor. That passes, until a reshape takes the order for granted.
  void traceRearrangement(const Region& region, Ruling& ruling, Partner& partner) const {
    for (const ValueId input : region.inputs) {
      if (!partner.rearranger && pairs_.find(input) != nullptr) partner.rearranger = pairs_.find(input)->rearranger;
    }
    const auto reshapes = [](const Site& site) { return site.origin.op == "Reshape" || site.origin.op == "Flatten"; };
    if (ruling.fault && partner.rearranger && ruling.differences.empty() &&
        std::ranges::any_of(region.sites, reshapes)) {
      Fault& fault = *ruling.fault;
      fault.node = partner.rearranger->node;
      fault.position = partner.rearranger->position;
      fault.differences = partner.rearranger->differences;
      fault.region.insert(fault.region.begin(), fault.node);
    }
    const auto& [first, second, order] = partner.arrangement;
    const bool isPlain =
        order.empty() ? first == second : std::ranges::contains(channelOrders(static_cast<int>(order.size())), order);
    if (isPlain) {
      partner.rearranger.reset();
    } else if (!partner.rearranger && !ruling.differences.empty()) {
      const Site& site = *siteNamed(region, ruling.differences.front().node);
      partner.rearranger = {.node = site.origin, .position = b_.positionOf(site), .differences = ruling.differences};
    }
  }

  void noteFault(Fault fault, Partner& partner, const Region& region, bool isGuessed) {
    for (const ValueId input : region.inputs) {
      const Partner* const before = pairs_.find(input);
      if (before != nullptr && before->failure) walked_.failed[*before->failure].isFollowedByFault = true;
    }
    if (!outputs_.contains(region.output)) {
      partner.failure = walked_.failed.size();
      walked_.failed.push_back({partner.a, unconverted(b_, region.output), isGuessed});
    }
    walked_.findings.faults.push_back(std::move(fault));
  }

  void accept(ValueId a, const Value& value, const Region& region, const Reading& reading, Ruling ruling,
              bool isGuessed) {
    pairs_.runFirstUpTo(a);
    Partner partner{a, ruling.arrangement.value_or(Arrangement()), reading, {}, addLayer(a, region, value)};
    traceRearrangement(region, ruling, partner);
    Layer& layer = walked_.findings.layers.back();
    layer.isFaulty = ruling.fault.has_value();
    layer.unjudged = ruling.unjudged;
    layer.differences = std::move(ruling.differences);
    layer.largestShare = ruling.errors.largestShare;
    layer.own = ruling.errors.sums;
    layer.weights = ruling.weights;
    (reading.coding || reading.isClipped ? layer.saturated : layer.overflowed) = ruling.errors.clipped;
    layer.overflowed += ruling.overflowsInside ? 1 : 0;
    const bool passes = !ruling.fault && ruling.unjudged.empty();
    for (const Site& site : region.sites) {
      for (const ValueId id : valuesAt(site.outputs)) {
        if (route_.banned.contains(id)) (passes ? walked_.passedInside : failedInside_).insert(id);
      }
    }
    if (passes) walked_.passedInFirst.insert(a);
    if (ruling.fault) noteFault(std::move(*ruling.fault), partner, region, isGuessed);
    if (ruling.arrangement) adopt(region.output, std::move(partner));
    a_.forgetConstants();
    b_.forgetConstants();
  }

  // A Cast or a quantization loses precision and nothing else, unless it misreads its codes.
  void convert(ValueId id, const Value& value, const Partner& source) {
    const Region region = pairs_.regionOfB(id);
    const std::optional<Coding> read = codingReadBy(b_, region.sites.back(), 0, live_);
    if (read && read == source.reading.coding && value.tensor().dtype() == DType::Float32) {
      judged_.insert(b_.positionOf(region.sites.back()));
      return pairs_.hold(id, source, live_);
    }
    const Reading reading = readingOf(value.tensor(), codingOf(b_, id, live_), workers_);
    if (read != source.reading.coding && read)
      return accept(source.a, value, region, reading, tryPair(source.a, region, reading, false), false);

    Partner partner = source;
    partner.reading = reading;
    if (!partner.layer) partner.layer = addLayer(source.a, region, value);
    judged_.insert(b_.positionOf(region.sites.back()));
    Margin margin = reading.format;
    margin.units = 1;
    const Errors errors = errorsOf({workers_, source.reading.numbers, reading.numbers, margin});
    Layer& layer = walked_.findings.layers[*partner.layer];
    if (!source.layer) layer.own.aSquares = errors.sums.aSquares;
    layer.conversionNoise += errors.sums.errorSquares;
    (reading.coding ? layer.saturated : layer.overflowed) += errors.clipped;
    if (bytesOf(value.tensor().dtype()) < bytesOf(layer.dtype)) layer.dtype = value.tensor().dtype();
    adopt(id, std::move(partner));
  }

  void adopt(ValueId id, Partner partner) {
    if (const std::optional<Tensor> own = partner.reading.isClipped ? std::nullopt : pairs_.ownNumbersOf(partner)) {
      const simd::PairSums sums = sumsOf(workers_, *own, partner.reading.numbers);
      partner.isHuge = sums.bSquares > kHugeSquares;
      if (partner.layer) walked_.findings.layers[*partner.layer].accumulated = sums;
    }
    pairs_.adopt(id, std::move(partner), live_);
  }

  void judgeOutput(ValueId a, ValueId id, const Value& value) {
    const Region region = pairs_.regionOfB(id);
    if (hasNumbers(value)) {
      const Reading reading = readingOf(value.tensor(), codingOf(b_, id, live_), workers_);
      const Partner* const source = sourceOfConversion(id);
      if (source != nullptr && source->a == a) return convert(id, value, *source);
      if (a_.info(a).containers.empty() && kRealTypes.contains(a_.info(a).dtype))
        return accept(a, value, region, reading, tryPair(a, region, reading, true), false);
    }
    const Region ofA = pairs_.regionOfA(a);
    Values given;
    for (const ValueId input : ofA.inputs) {
      if (pairs_.isPaired(input)) given[input] = pairs_.standInFor(input, region).first;
    }
    Layer& layer = walked_.findings.layers[addLayer(a, region, value)];
    if (const std::optional<std::string> difference = differenceOf(value, a_.run(ofA, std::move(given)), Tolerance())) {
      layer.isFaulty = true;
      walked_.findings.faults.push_back(
          {"values", layer.node, layer.tensor, *difference, layer.position, layer.region});
    }
  }

  const Route& route_;
  const Replay& a_;
  const Replay& b_;
  const Workers& workers_;
  Names names_;
  Pairs pairs_;
  std::map<ValueId, ValueId> outputs_;  // of the second model, with their partners

  Values live_;  // of the second model, until their last reader has run
  std::unordered_map<ValueId, int> readers_;

  std::set<std::size_t> judged_;  // positions of nodes
  std::set<ValueId> failedInside_;
  Walked walked_;
};

}  // namespace

Walked walk(const Route& route) { return Walk(route).run(); }

}  // namespace goldref
