// Is the second model a faithful conversion of the first?
#pragma once

#include <vector>

#include "verif/check.h"

namespace goldref {

class Differ {
 public:
  Differ(Graph a, Graph b, Overrides overrides, int threads);

  [[nodiscard]] const Graph& first() const { return a_; }

  // The feeds are the first model's.
  [[nodiscard]] Findings diff(const std::vector<NamedValue>& feeds, const ProgressCallback& progress) const;

 private:
  Graph a_;
  Graph b_;
  Overrides overrides_;
  Workers workers_;
};

}  // namespace goldref
