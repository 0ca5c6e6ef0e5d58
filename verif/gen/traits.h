// The properties of a case, such as "auto_pad=SAME_UPPER", and which pairs of them have been seen.
#pragma once

#include <set>

#include "verif/gen/sketch.h"

namespace goldref::gen {

// The recipe's own, and one for each attribute and optional port.
Strings traitsOf(const Sketch& sketch);

class TraitPairs {
 public:
  [[nodiscard]] bool wouldGrowBy(const Strings& traits);
  void add(const Strings& traits);
  [[nodiscard]] Index size() const { return std::ssize(pairs_); }

 private:
  std::vector<std::pair<int, int>> pairsOf(const Strings& traits);

  std::map<std::string, int> numbers_;
  std::set<std::pair<int, int>> pairs_;
};

}  // namespace goldref::gen
