#include "verif/diff/pairs.h"

#include <algorithm>

namespace goldref {

const Partner* Pairs::find(ValueId b) const {
  const auto found = partners_.find(b);
  return found != partners_.end() ? &found->second : nullptr;
}

Region Pairs::regionOfA(ValueId id) const {
  return a_.regionOf(id, [&](ValueId other) { return isPaired(other); });
}

Region Pairs::regionOfB(ValueId id) const {
  return b_.regionOf(id, [&](ValueId other) { return other != id && isHeld(other); });
}

Values Pairs::heldFor(const Region& ofB) const {
  Values values;
  for (const ValueId id : ofB.inputs) {
    if (isHeld(id)) values[id] = held_.at(id);
  }
  return values;
}

std::pair<const Value&, const Margin*> Pairs::standInFor(ValueId a, const Region& ofB) const {
  const auto isPartner = [&](ValueId input) { return find(input) != nullptr && find(input)->a == a; };
  if (std::ranges::count_if(ofB.inputs, isPartner) == 1)
    return {find(*std::ranges::find_if(ofB.inputs, isPartner))->standIn, nullptr};
  return {originals_.at(a).standIn, &originals_.at(a).formatOfStandIn};
}

void Pairs::runFirstUpTo(ValueId a) {
  if (isPaired(a)) return;
  const Region region = regionOfA(a);
  Values given;
  for (const ValueId input : region.inputs) {
    if (isPaired(input)) given[input] = originals_.at(input).own;
  }
  const Value own = a_.run(region, std::move(given));
  originals_[a] = {own, own};
}

std::optional<Tensor> Pairs::ownNumbersOf(const Partner& partner) const {
  const Tensor& own = originals_.at(partner.a).own.tensor();
  if (own.shape() != partner.arrangement.first) return std::nullopt;
  const std::optional<Coding> coding = codingOf(a_, partner.a, {});
  return partner.arrangement.toSecond(coding ? coding->decode(own, a_.workers()) : own, a_.workers());
}

void Pairs::adopt(ValueId b, Partner partner, const Values& live) {
  const Workers& workers = a_.workers();
  Original& original = originals_.at(partner.a);
  const DType dtype = original.own.tensor().dtype();
  const Tensor numbers = partner.arrangement.toFirst(partner.reading.numbers, workers);
  const std::optional<Coding> coding = codingOf(a_, partner.a, {});
  partner.standIn = original.standIn =
      coding ? coding->encode(numbers, dtype, workers) : inType(numbers, dtype, workers);
  original.formatOfStandIn = partner.reading.format;
  hold(b, std::move(partner), live);
}

void Pairs::hold(ValueId b, Partner partner, const Values& live) {
  const ValueId a = partner.a;
  if (partners_.insert_or_assign(b, std::move(partner)).second) ++holders_[a];
  // The scale and the zero point of a dynamic quantization go with its codes.
  const bool quantizes = convertedValueOf(b_, b) && coderOf(b_, b) == b_.producerOf(b);
  for (const ValueId id : quantizes ? valuesAt(b_.siteOf(b).outputs) : std::vector{b}) {
    held_[id] = live.contains(id) ? live.at(id) : b_.known(id);
    for (const ValueId released : inB_.settle(id)) release(released);
  }
  for (const ValueId released : inA_.settle(a)) {
    if (holders_[released] == 0) originals_.erase(released);
  }
}

void Pairs::release(ValueId b) {
  held_.erase(b);
  const Partner* const partner = find(b);
  if (partner == nullptr) return;
  const ValueId a = partner->a;
  partners_.erase(b);
  if (--holders_[a] == 0 && !inA_.isNeeded(a)) originals_.erase(a);
}

}  // namespace goldref
