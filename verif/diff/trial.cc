#include "verif/diff/trial.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.h"
#include "ops/quantize/nodes.h"
#include "verif/diff/kinds.h"
#include "verif/diff/weights.h"
#include "verif/judge/disturbance.h"

namespace goldref {
namespace {

// Half a step, and room for the float arithmetic that leads up to it.
constexpr double kRounding = 0.5 + 1.0 / 64;

Margin marginOf(const Reading& expected, const Reading& actual) {
  Margin margin = actual.format;
  if (!actual.isReal()) return margin;
  const Margin& other = expected.format;
  const bool isCoarser = actual.coding || margin.epsilon > other.epsilon;
  margin.units = isCoarser ? kRounding : 1;
  margin.relative += other.relative + (other.epsilon > margin.epsilon ? other.epsilon : 0);
  if (expected.coding != actual.coding)
    margin.absolute += kRounding * other.leastUnit * (other.step ? largestMagnitude(*other.step) : 1);
  if (!margin.range) margin.range = other.range;
  return margin;
}

bool isFinite(const Value& value) {
  if (!hasNumbers(value)) return true;
  for (const Range range : chunksOf({0, value.tensor().size()}, Stretch::kLength)) {
    Stretch numbers(Source::of(value.tensor()), range);
    if (!std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x); })) return false;
  }
  return true;
}

// Calibration leaves the extremes at the ends. More than a few there have been clipped.
bool isSaturated(const Reading& reading) {
  if (!reading.format.range) return false;
  const double low = widened(Source::of(reading.format.range->first), 0);
  const double high = widened(Source::of(reading.format.range->second), 0);
  Index atEnds = 0;
  for (const Range range : chunksOf({0, reading.numbers.size()}, Stretch::kLength)) {
    for (const double x : Stretch(Source::of(reading.numbers), range))
      atEnds += x != 0 && (x == low || x == high) ? 1 : 0;
  }
  return atEnds > 2 + reading.numbers.size() / 1000;
}

class Trial {
 public:
  explicit Trial(Case given) : case_(std::move(given)), workers_(case_.a.workers()) {
    const auto isNorm = [](const Site& site) { return site.origin.op == "BatchNormalization"; };
    ruling_.differences = attributeDifferences(case_.a, case_.ofA, case_.b, case_.ofB);
    const bool isFolded =
        std::ranges::none_of(case_.ofB.sites, isNorm) && foldBatchNorms(case_.a, case_.ofA, case_.givenToA);
    ofA_ = weightsOf(case_.a, case_.ofA, case_.givenToA);
    ofB_ = weightsOf(case_.b, case_.ofB, case_.givenToB);
    double slack = 0;
    for (const Weights& weights : ofA_) slack = std::max(slack, isFolded ? weights.reading.format.epsilon : 0);
    for (const Weights& weights : ofB_) slack = std::max(slack, isFolded ? weights.reading.format.epsilon / 4 : 0);
    pairs_ = pairWeights(ofA_, ofB_, slack, workers_);
  }

  // With the second model's weights in place of the first's, only the roundings inside the regions are left between
  // them. If that goes for a changed weight too, it plays the same part in both, and so the change is a fault.
  Ruling rule() && {
    const auto changed = std::ranges::find_if(pairs_, [](const WeightPair& pair) { return pair.change.has_value(); });
    const bool agrees = agreesWith(true);
    if (changed != pairs_.end() && (!agrees || changesMayCancel()) && agreesWith(false)) {
      std::erase_if(pairs_, [](const WeightPair& pair) { return pair.change.has_value(); });
    } else if (changed != pairs_.end() && agrees) {
      blameWeights(ofB_[changed->b], changed->change.value());
    } else if (!agrees) {
      explain();
    }
    for (const WeightPair& pair : pairs_) note(pair);
    if (ruling_.fault) ruling_.fault->differences = ruling_.differences;
    return std::move(ruling_);
  }

 private:
  // As when channels are scaled up in one product, and down in the next.
  [[nodiscard]] bool changesMayCancel() const {
    std::set<const Site*> products;
    for (const WeightPair& pair : pairs_) {
      if (pair.change && isHeavy(*ofB_[pair.b].site)) products.insert(ofB_[pair.b].site);
    }
    return products.size() > 1;
  }

  void note(const WeightPair& pair) {
    const Weights& weights = ofB_[pair.b];
    if (!pair.change) {
      const bool isLargest = std::ranges::none_of(
          pairs_, [&](const WeightPair& other) { return ofB_[other.b].stored.size() > weights.stored.size(); });
      if (isLargest) ruling_.weights = pair.sums;
      return;
    }
    const ElementError& worst = pair.change->worst;
    ruling_.differences.push_back(
        {"weights", weights.site->origin, case_.b.nameOf(unconverted(case_.b, weights.id)),
         fmt::format("{:.7g} at element {}", worst.expected, worst.offset),
         fmt::format("{:.7g}; {} of {} differ", worst.actual, pair.change->wrong, weights.stored.size())});
  }

  [[nodiscard]] bool isReplaced(const WeightPair& pair) const { return replacesChanged_ || !pair.change; }

  [[nodiscard]] Values valuesOfA() const {
    Values values = case_.givenToA;
    for (const WeightPair& pair : pairs_) {
      if (!isReplaced(pair)) continue;
      const Weights& own = ofA_[pair.a];
      const Tensor numbers = pair.arrangement.toFirst(ofB_[pair.b].reading.numbers, workers_);
      values[own.id] = own.coding ? own.coding->encode(numbers, own.stored.dtype(), workers_)
                                  : inType(numbers, own.stored.dtype(), workers_);
    }
    return values;
  }

  [[nodiscard]] Reading readA(const Value& value) const {
    return readingOf(value.tensor(), codingOf(case_.a, case_.ofA.output, {}), workers_);
  }

  bool agreesWith(bool changedWeights) {
    replacesChanged_ = changedWeights;
    spread_.reset();
    const Values values = valuesOfA();
    try {
      const Reading reading = readA(case_.a.run(case_.ofA, values));
      shapeOfA_ = reading.numbers.shape();
      const auto arrangements =
          arrangementsOf(*shapeOfA_, case_.actual.numbers.shape(), case_.reordering, case_.mayReshape);
      if (arrangements.empty()) return false;
      ruling_.arrangement = arrangements.size() == 1
                                ? arrangements.front()
                                : bestFit(reading.numbers, case_.actual, arrangements, workers_).value().arrangement;
      expected_ = ruling_.arrangement->toSecond(reading.numbers, workers_);
      margin_ = marginOf(reading, case_.actual);
    } catch (const Error& error) {
      if (error.status() != Status::Invalid) throw;
      refusal_ = error.diagnostics().front().text();
      return false;
    }
    const Site* const principal = principalOf(case_.b, case_.ofB);
    const std::optional<Margin> chosen =
        case_.overrides.marginFor(principal != nullptr ? principal->origin.op : "", margin_);
    if (chosen) margin_ = *chosen;
    ruling_.errors = errorsOf(comparison());
    for (int sample = 0; !ruling_.errors.passes() && !margin_.isBitwise && sample < kDisturbances; ++sample) {
      if (!spread_) spread_.emplace();
      const Disturbance disturbance(workers_, sample);
      // The coarser side mostly explains it alone.
      if (disturbB(disturbance)) {
        ruling_.errors = errorsOf(comparison());
        if (ruling_.errors.passes()) break;
      }
      disturbA(disturbance, values);
      ruling_.errors = errorsOf(comparison());
      if (isHopeless(ruling_.errors, expected_.size(), sample)) break;
    }
    return ruling_.errors.passes();
  }

  [[nodiscard]] Comparison comparison() const {
    return {workers_, expected_, case_.actual.numbers, margin_, spread_ ? &*spread_ : nullptr};
  }

  // goldref rounds each node once, or in steps. The region's last rounding is in the margin already.
  [[nodiscard]] static bool roundsInside(const Site& site, const Region& region) {
    const bool isStepped = site.hasSubgraphs || site.node->table().numerics > Numerics::RoundedOnce;
    const bool isLast = &site == &region.sites.back();
    return !isExact(site) &&
           (!isLast || (isStepped && dynamic_cast<const LinearQuantizerNode*>(site.node.get()) == nullptr));
  }

  [[nodiscard]] std::optional<Value> runDisturbed(const Replay& replay, const Region& region, const Values& values,
                                                  const Disturbance& disturbance) const {
    const auto step = [&](const Site& site, const Inputs& inputs) {
      Outputs outputs = replay.evaluate(site, inputs);
      for (int port = 0; roundsInside(site, region) && port < std::ssize(outputs); ++port) {
        const ValueId id = site.outputs[port].value;
        if (id == kLeftOut || !hasNumbers(outputs[port])) continue;
        const Tensor result = outputs[port].tensor();
        if (!kFloatTypes.contains(result.dtype()) && coderOf(replay, id) != nullptr) {
          outputs[port] = disturbance.requantized(id, result);
        } else if (site.node->table().numerics == Numerics::RoundedOnce) {
          outputs[port] = disturbance.rounded(id, result);
        } else {
          const ErrorBound bound = boundOf(site, {inputs, port, result, workers_});
          outputs[port] =
              disturbance.moved(id, result, typicalMargin(bound, result.dtype(), accumulatorOf({}, result.dtype())));
        }
      }
      return outputs;
    };
    try {
      return replay.run(region, values, step);
    } catch (const Error&) {
      return std::nullopt;  // it changed a shape or an index
    }
  }

  [[nodiscard]] static Value disturbed(const Weights& weights, const Disturbance& disturbance) {
    const bool isPacked = weights.site->origin.op == "MatMulNBits";
    if (!kFloatTypes.contains(weights.stored.dtype())) {
      const bool isCodes = weights.coding || (isHeavy(*weights.site) && weights.stored.rank() > 1);
      return isCodes ? disturbance.requantized(weights.id, weights.stored, isPacked ? 0x11 : 1) : weights.stored;
    }
    return disturbance.moved(weights.id, weights.stored, weights.reading.format);
  }

  void disturbA(const Disturbance& disturbance, Values values) {
    for (const ValueId id : case_.ofA.inputs) {
      if (!values.contains(id)) continue;
      const auto foreign = case_.foreign.find(id);
      values[id] = foreign != case_.foreign.end() ? disturbance.moved(id, values[id], foreign->second)
                                                  : disturbance.rounded(id, values[id]);
    }
    for (std::size_t i = 0; i < ofA_.size(); ++i) {
      const auto pair = std::ranges::find(pairs_, i, &WeightPair::a);
      const bool isOwn = pair == pairs_.end() || !isReplaced(*pair) || ofA_[i].coding != ofB_[pair->b].coding;
      const ValueId id = ofA_[i].id;
      if (isOwn && (ofA_[i].coding || pair == pairs_.end() || !isReplaced(*pair)))
        values[id] = disturbed(ofA_[i], disturbance);
    }
    const std::optional<Value> result = runDisturbed(case_.a, case_.ofA, values, disturbance);
    if (result && result->tensor().shape() == shapeOfA_)
      spread_->add(expected_, ruling_.arrangement.value().toSecond(readA(*result).numbers, workers_));
  }

  // Returns whether anything in the region is rounded, apart from its output.
  bool disturbB(const Disturbance& disturbance) {
    Values values = case_.givenToB;
    bool isRounded =
        std::ranges::any_of(case_.ofB.sites, [&](const Site& site) { return roundsInside(site, case_.ofB); });
    for (std::size_t i = 0; i < ofB_.size(); ++i) {
      const auto pair = std::ranges::find(pairs_, i, &WeightPair::b);
      if (pair != pairs_.end() && isReplaced(*pair)) continue;
      values[ofB_[i].id] = disturbed(ofB_[i], disturbance);
      isRounded = true;
    }
    const std::optional<Value> result =
        isRounded ? runDisturbed(case_.b, case_.ofB, values, disturbance) : std::nullopt;
    if (!result || result->tensor().shape() != case_.actual.numbers.shape()) return false;
    // Unclipped, as both runs of it must be.
    if (!undisturbed_)
      undisturbed_ = case_.actual.isClipped ? case_.b.run(case_.ofB, case_.givenToB).tensor() : case_.actual.numbers;
    spread_->add(*undisturbed_, readingOf(result->tensor(), case_.actual.coding, workers_).numbers);
    return true;
  }

  // The first tensor inside the second region that is too large for its format.
  [[nodiscard]] std::optional<ValueId> firstClipped() const {
    std::optional<ValueId> first;
    const auto step = [&](const Site& site, const Inputs& inputs) {
      Outputs outputs = case_.b.evaluate(site, inputs);
      const ValueId id = site.outputs[0].value;
      if (first || id == kLeftOut || id == case_.ofB.output || isExact(site) || !hasNumbers(outputs[0])) return outputs;
      const Reading reading = readingOf(outputs[0].tensor(), codingOf(case_.b, id, {}), workers_);
      const bool overflows = reading.format.range && !isFinite(outputs[0]) && std::ranges::all_of(inputs, isFinite);
      if (reading.coding ? isSaturated(reading) : overflows) first = id;
      return outputs;
    };
    std::ignore = case_.b.run(case_.ofB, case_.givenToB, step);
    return first;
  }

  void blame(std::string kind, const Site& site, std::string tensor, std::string reason,
             std::optional<Picture> picture) {
    ruling_.fault = {.kind = std::move(kind),
                     .node = site.origin,
                     .tensor = std::move(tensor),
                     .reason = std::move(reason),
                     .position = case_.b.positionOf(site),
                     .region = originsOf(case_.ofB.sites),
                     .picture = std::move(picture)};
  }

  void blameWeights(const Weights& weights, const Picture& change) {
    // Codes that are only looked up get their scale later. If most are wrong, it is the scale.
    const bool isScale = weights.coding && isExact(*weights.site) && change.wrong > weights.stored.size() / 2;
    const Site* const reader = isScale ? firstReaderOf(case_.b, weights.id).first : nullptr;
    blame("weights", reader != nullptr ? *reader : *weights.site, case_.b.nameOf(unconverted(case_.b, weights.id)),
          "the weights are not the first model's: " + describe(change), change);
  }

  // A node whose attributes or weights differ, else one that the first region lacks, else the one that does the work.
  [[nodiscard]] const Site& suspect() const {
    if (!ruling_.differences.empty()) return *siteNamed(case_.ofB, ruling_.differences.front().node);
    for (const WeightPair& pair : pairs_) {
      if (pair.change) return *ofB_[pair.b].site;
    }
    const Site* const principal = principalOf(case_.b, case_.ofB);
    for (const Site& site : case_.ofB.sites) {
      const bool isNew = !std::ranges::contains(case_.ofA.sites, kindOf(site), kindOf);
      if (isNew && !isHeavy(*principal) && !isExact(site) && !convertedValueOf(case_.b, valuesAt(site.outputs).front()))
        return site;
    }
    return principal != nullptr ? *principal : case_.b.siteOf(case_.ofB.output);
  }

  void explain() {
    const std::string& tensor = case_.b.nameOf(case_.ofB.output);
    if (!shapeOfA_) {
      ruling_.unjudged = "on these inputs the first model is " + refusal_;
    } else if (!ruling_.arrangement) {
      blame("shape", suspect(), tensor,
            fmt::format("its shape is {}, not {}", toText(case_.actual.numbers.shape()), toText(*shapeOfA_)), {});
    } else if (const std::optional<ValueId> clipped = firstClipped()) {
      ruling_.unjudged =
          fmt::format("'{}', which has no partner, is too large for its format", case_.b.nameOf(*clipped));
      ruling_.overflowsInside = kFloatTypes.contains(case_.b.info(*clipped).dtype);
    } else if (const simd::PairSums& sums = ruling_.errors.sums;
               std::ranges::any_of(case_.ofB.sites, &Site::hasSubgraphs) &&
               sums.errorSquares < kNearDistance * sums.aSquares) {
      ruling_.unjudged = "it differs a little, and the tensors inside its subgraphs are not paired";
    } else {
      const Picture picture = pictureOf(comparison());
      blame("values", suspect(), tensor, describe(picture), picture);
    }
  }

  Case case_;
  const Workers& workers_;
  std::vector<Weights> ofA_;
  std::vector<Weights> ofB_;
  std::vector<WeightPair> pairs_;
  Ruling ruling_;

  // Of the last attempt:
  bool replacesChanged_ = false;
  std::optional<Shape> shapeOfA_;
  std::string refusal_;
  Tensor expected_;
  Margin margin_;
  std::optional<Spread> spread_;
  std::optional<Tensor> undisturbed_;
};

}  // namespace

std::optional<Fit> bestFit(const Tensor& first, const Reading& second, const std::vector<Arrangement>& arrangements,
                           const Workers& workers) {
  std::optional<Fit> best;
  for (const Arrangement& arrangement : arrangements) {
    const simd::PairSums sums = sumsOf(workers, arrangement.toSecond(first, workers), second.numbers, second.format);
    const double distance = sums.errorSquares == 0 ? 0 : sums.errorSquares / (sums.aSquares + sums.bSquares);
    // Among wrong ones, the shape tells more than the distance does.
    const bool isLikelier =
        best && best->arrangement.order.empty() && best->arrangement.first != best->arrangement.second;
    if (!best || distance < best->distance * (isLikelier ? 2 : 0.25)) best = {arrangement, distance};
    if (best->distance < kNearDistance) break;
  }
  return best;
}

Ruling judge(Case given) { return Trial(std::move(given)).rule(); }

}  // namespace goldref
