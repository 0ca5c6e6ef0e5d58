// A paired tensor is needed until every path from it has reached another paired one.
#pragma once

#include <vector>

#include "verif/judge/replay.h"

namespace goldref {

class Lifetimes {
 public:
  explicit Lifetimes(const Replay& replay);

  // Whether it leads to an output of the graph by a path that is still open.
  [[nodiscard]] bool isNeeded(ValueId id) const { return readers_[id] > 0; }

  // Notes that a value is paired. Returns those that are not needed any more.
  std::vector<ValueId> settle(ValueId id);

 private:
  const Replay& replay_;
  std::vector<int> readers_;  // those with an output that is needed and not settled
  std::vector<bool> isSettled_;
};

}  // namespace goldref
