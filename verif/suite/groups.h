// Sorts failures by their likely cause.
#pragma once

#include "verif/suite/result.h"

namespace goldref {

using ResultList = std::vector<const CaseResult*>;

struct FailureGroup {
  [[nodiscard]] const CaseResult& smallest() const { return *cases.front(); }

  std::string cause;  // such as "MaxPool: wrong shape with ceil_mode=1"
  ResultList cases;   // the smallest first
  Index passes = 0;   // among the cases that the cause describes
};

// By outcome, and then the largest first. A pass belongs to none.
std::vector<FailureGroup> groupsOf(const ResultList& results);

}  // namespace goldref
