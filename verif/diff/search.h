// Finds the tensor of the first model that one of the second stands for.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "verif/diff/coding.h"
#include "verif/diff/lifetimes.h"

namespace goldref {

class Names {
 public:
  Names(const Replay& a, const Replay& b);

  // By the name, without what converters add to it.
  [[nodiscard]] std::optional<ValueId> partnerOf(ValueId inB) const;

  // Whether some tensor of the second model is named after it.
  [[nodiscard]] bool isClaimed(ValueId inA) const { return isClaimed_[inA]; }

 private:
  std::unordered_map<ValueId, ValueId> partners_;
  std::vector<bool> isClaimed_;
};

struct Guess {
  ValueId partner;
  bool isNear;  // by value
  bool isTwin;  // the same kind of node leads to it
};

// Looks a few nodes ahead of `start` in the first model, on the second model's values. `standIn` gives those, and
// nothing for a tensor that is not paired.
std::optional<Guess> guessPartner(const Replay& a, const Lifetimes& lifetimes, const std::vector<ValueId>& start,
                                  FunctionRef<const Value*(ValueId)> standIn, const Replay& b, const Region& region,
                                  const Reading& actual);

}  // namespace goldref
