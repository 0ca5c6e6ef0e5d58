// Turns the bound that an operator declares, or what the user allows instead, into a margin.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/error_bound.h"
#include "graph/graph.h"
#include "verif/judge/margin.h"

namespace goldref {

// The declared one, and else float32 or the output's type, whichever is wider.
FloatRounding accumulatorOf(const std::optional<FloatAccumulation>& declared, DType output);

ErrorBound boundOf(const Site& site, const Evaluation& evaluation);

// What no honest implementation exceeds.
Margin worstMargin(const ErrorBound& bound, DType output, const FloatRounding& accumulator);

// A generous estimate of what one does reach, since roundings mostly cancel.
Margin typicalMargin(const ErrorBound& bound, DType output, const FloatRounding& accumulator);

class Overrides {
 public:
  // Each is [OP=]bits, or [OP=] and a sum such as 4ulp+1e-3rel+1e-6abs.
  explicit Overrides(const std::vector<std::string>& texts);

  // In place of the formula of `units`, if the user has said anything that covers the operator.
  [[nodiscard]] std::optional<Margin> marginFor(const std::string& op, const Margin& units) const;

  [[nodiscard]] bool asksForBits(const std::string& op) const;

  // A misspelt operator would else go unnoticed.
  void requireOperatorsIn(const Graph& graph) const;

 private:
  struct Allowed {
    double units = 0;
    double relative = 0;
    double absolute = 0;
    bool isBitwise = false;
  };

  [[nodiscard]] const Allowed* find(const std::string& op) const;

  std::map<std::string, Allowed> byOperator_;  // the empty name stands for all others
};

}  // namespace goldref
