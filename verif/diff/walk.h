// Runs the second model, and pairs and judges each of its tensors as soon as it is made.
#pragma once

#include <set>
#include <vector>

#include "verif/check.h"
#include "verif/diff/ends.h"

namespace goldref {

struct Route {
  const Replay& a;
  const Replay& b;
  const std::vector<PairedInput>& inputs;
  const Overrides& overrides;
  const std::set<ValueId>& banned;  // tensors of the second model that get no partner, nor do their conversions
  const ProgressCallback& progress;
};

struct FailedPair {
  ValueId a;
  ValueId b;  // before any conversion
  bool isGuessed;
  bool isFollowedByFault = false;
};

struct Walked {
  Findings findings;
  std::vector<FailedPair> failed;
  std::set<ValueId> passedInFirst;
  std::set<ValueId> passedInside;  // banned ones that only regions without a fault hold
};

Walked walk(const Route& route);

}  // namespace goldref
