// The tensors that are paired, for as long as a region may start from them.
#pragma once

#include <optional>
#include <unordered_map>

#include "verif/diff/coding.h"
#include "verif/diff/layout.h"
#include "verif/diff/lifetimes.h"
#include "verif/report/findings.h"

namespace goldref {

// A paired tensor of the second model.
struct Partner {
  ValueId a;
  Arrangement arrangement = {};
  Reading reading = {};
  Value standIn = {};
  std::optional<std::size_t> layer = std::nullopt;
  std::optional<std::size_t> failure = std::nullopt;
  bool isHuge = false;
  std::optional<Fault> rearranger = std::nullopt;  // the changed node since which the elements are in another order
};

class Pairs {
 public:
  Pairs(const Replay& a, const Replay& b) : a_(a), b_(b), inA_(a), inB_(b) {}

  [[nodiscard]] const Lifetimes& inFirst() const { return inA_; }
  [[nodiscard]] const Lifetimes& inSecond() const { return inB_; }
  [[nodiscard]] bool isPaired(ValueId a) const { return originals_.contains(a); }
  [[nodiscard]] bool isHeld(ValueId b) const { return held_.contains(b); }

  // Null if it is not paired.
  [[nodiscard]] const Partner* find(ValueId b) const;

  // Back to the paired tensors.
  [[nodiscard]] Region regionOfA(ValueId id) const;
  [[nodiscard]] Region regionOfB(ValueId id) const;
  [[nodiscard]] Values heldFor(const Region& ofB) const;

  // The partner that the region reads, if there is just one. Else the latest, with its format.
  [[nodiscard]] std::pair<const Value&, const Margin*> standInFor(ValueId a, const Region& ofB) const;

  // The first model's own run goes on however the second has strayed. It must have reached a tensor that is to be
  // paired.
  void runFirstUpTo(ValueId a);

  // From that run, arranged as the partner is. Nothing if the two runs have come to differ in shape.
  [[nodiscard]] std::optional<Tensor> ownNumbersOf(const Partner& partner) const;

  // From here on, the first model is replayed on this tensor of the second. `live` has it, unless it is known.
  void adopt(ValueId b, Partner partner, const Values& live);

  // The same for a partner that has its stand-in already.
  void hold(ValueId b, Partner partner, const Values& live);

 private:
  struct Original {
    Value own;
    Value standIn;  // its latest partner, in the first model's format
    Margin formatOfStandIn = {};
  };

  void release(ValueId b);

  const Replay& a_;
  const Replay& b_;
  Lifetimes inA_;
  Lifetimes inB_;
  Values held_;
  std::unordered_map<ValueId, Partner> partners_;
  std::unordered_map<ValueId, Original> originals_;
  std::unordered_map<ValueId, int> holders_;  // how many partners each original has
};

}  // namespace goldref
