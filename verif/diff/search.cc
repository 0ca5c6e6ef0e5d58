#include "verif/diff/search.h"

#include <algorithm>
#include <array>
#include <set>

#include "verif/diff/kinds.h"
#include "verif/diff/trial.h"
#include "verif/judge/disturbance.h"

namespace goldref {
namespace {

constexpr std::size_t kSitesAhead = 64;
constexpr int kProductsInACompound = 4;  // as in attention
constexpr double kSameDistance = 1e-13;

constexpr auto kSuffixes =
    std::to_array<std::string_view>({"_quantized", "_QuantizeLinear_Input", "_QuantizeLinear_Output",
                                     "_DequantizeLinear_Output", "_cast_to_fp16", "_cast_to_fp32", "_fp16", "_nhwc"});

int productsIn(const Region& region) {
  int count = 0;
  for (const Site& site : region.sites) {
    const bool isCompound =
        site.node->table().numerics > Numerics::RoundedOnce && kindOf(site) != "Conv" && kindOf(site) != "MatMul";
    if (isHeavy(site)) count += isCompound ? kProductsInACompound : 1;
  }
  return count;
}

std::set<std::string> nextKindsOf(const Replay& replay, ValueId id) {
  std::set<std::string> kinds;
  for (std::vector open{id}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    for (const Site* const reader : replay.consumersOf(next)) {
      const ValueId output = reader->outputs[0].value;
      output != kLeftOut&& convertedValueOf(replay, output) == next ? open.push_back(output)
                                                                    : void(kinds.insert(kindOf(*reader)));
    }
  }
  return kinds;
}

struct Candidate {
  ValueId id;
  int products;  // on the longest path to it
  bool followsKind;
};

std::vector<Candidate> candidatesAfter(const Replay& a, const Lifetimes& lifetimes, const std::vector<ValueId>& start,
                                       FunctionRef<const Value*(ValueId)> standIn, const Site& principal,
                                       int products) {
  std::vector<Candidate> found;
  std::set<const Site*> open;
  for (const ValueId id : start) open.insert(a.consumersOf(id).begin(), a.consumersOf(id).end());
  while (!open.empty() && found.size() < kSitesAhead) {
    const Site& site = **open.begin();
    open.erase(open.begin());
    Candidate next{kLeftOut, 0, false};
    bool isReady = true;
    for (const ValueId input : valuesAt(site.inputs)) {
      const auto before = std::ranges::find(found, input, &Candidate::id);
      isReady = isReady && (before != found.end() || a.isKnown(input) || standIn(input) != nullptr);
      if (before == found.end()) continue;
      next.products = std::max(next.products, before->products);
      next.followsKind = next.followsKind || (before->followsKind && isHeavy(principal));
    }
    next.products += isHeavy(site) ? 1 : 0;
    next.followsKind = next.followsKind || kindOf(site) == kindOf(principal);
    for (const ValueId id : valuesAt(site.outputs)) {
      if (!isReady || next.products > products || a.isKnown(id) || standIn(id) != nullptr || !lifetimes.isNeeded(id))
        continue;
      next.id = id;
      found.push_back(next);
      open.insert(a.consumersOf(id).begin(), a.consumersOf(id).end());
    }
  }
  return found;
}

}  // namespace

Names::Names(const Replay& a, const Replay& b) : isClaimed_(a.graph().values.size()) {
  std::unordered_map<std::string_view, ValueId> named;
  for (ValueId id = 0; id < std::ssize(a.graph().values); ++id) {
    if (!a.nameOf(id).empty() && !a.isKnown(id)) named.emplace(a.nameOf(id), id);
  }
  for (ValueId id = 0; id < std::ssize(b.graph().values); ++id) {
    std::string_view name = b.nameOf(id);
    for (bool isShorter = true; isShorter && !named.contains(name);) {
      const auto* const suffix =
          std::ranges::find_if(kSuffixes, [&](std::string_view end) { return name.ends_with(end); });
      isShorter = suffix != kSuffixes.end();
      if (isShorter) name.remove_suffix(suffix->size());
    }
    if (const auto found = named.find(name); found != named.end()) {
      partners_.emplace(id, found->second);
      isClaimed_[found->second] = true;
    }
  }
}

std::optional<ValueId> Names::partnerOf(ValueId inB) const {
  const auto found = partners_.find(inB);
  return found != partners_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Guess> guessPartner(const Replay& a, const Lifetimes& lifetimes, const std::vector<ValueId>& start,
                                  FunctionRef<const Value*(ValueId)> standIn, const Replay& b, const Region& region,
                                  const Reading& actual) {
  Values computed;
  const auto valueOf = [&](ValueId id) {
    const Region ahead =
        a.regionOf(id, [&](ValueId other) { return computed.contains(other) || standIn(other) != nullptr; });
    Values given;
    for (const ValueId input : ahead.inputs) {
      if (computed.contains(input) || standIn(input) != nullptr)
        given[input] = computed.contains(input) ? computed[input] : *standIn(input);
    }
    return a.run(ahead, std::move(given), [&](const Site& site, const Inputs& inputs) {
      Outputs outputs = a.evaluate(site, inputs);
      for (std::size_t port = 0; port < outputs.size(); ++port) computed[site.outputs[port].value] = outputs[port];
      return outputs;
    });
  };

  std::optional<Guess> best;
  double least = HUGE_VAL;
  for (const Candidate& candidate :
       candidatesAfter(a, lifetimes, start, standIn, *principalOf(b, region), productsIn(region))) {
    const std::optional<Shape> shape = a.info(candidate.id).knownShape();
    if (shape && elementCount(*shape) != actual.numbers.size()) continue;
    // What follows a near one may be nearer still, but another product is not worth its time.
    const auto needsProduct = [&] {
      const auto isAtHand = [&](ValueId id) { return computed.contains(id) || standIn(id) != nullptr; };
      return std::ranges::any_of(a.regionOf(candidate.id, isAtHand).sites, isHeavy);
    };
    if (best && best->isNear && (least < kSameDistance || needsProduct())) continue;
    Value value;
    try {
      value = valueOf(candidate.id);
    } catch (const Error& error) {
      if (error.status() != Status::Invalid) throw;
    }
    if (!hasNumbers(value)) continue;
    const Reading reading = readingOf(value.tensor(), codingOf(a, candidate.id, {}), a.workers());
    const auto arrangements = arrangementsOf(reading.numbers.shape(), actual.numbers.shape(), Reordering::Evident);
    if (!reading.isReal() || arrangements.empty()) continue;
    const double distance = bestFit(reading.numbers, actual, arrangements, a.workers()).value().distance;
    const bool isNear = distance < kNearDistance;
    // Among wrong ones, what comes next tells more than the distance does.
    const double score =
        isNear || nextKindsOf(a, candidate.id) == nextKindsOf(b, region.output) ? distance : 4 * distance;
    if (score < least && (isNear || candidate.followsKind)) {
      least = score;
      best = {candidate.id, isNear, candidate.followsKind};
    }
  }
  return best;
}

}  // namespace goldref
