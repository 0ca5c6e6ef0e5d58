// Judges one region of the second model against the first model's, on the second's own inputs.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "verif/diff/coding.h"
#include "verif/diff/layout.h"
#include "verif/judge/tolerances.h"
#include "verif/report/findings.h"

namespace goldref {

struct Case {
  const Replay& a;
  const Replay& b;
  const Overrides& overrides;
  Region ofA;
  const Region& ofB;
  Values givenToA;                              // the second model's values, in the first's formats
  std::unordered_map<ValueId, Margin> foreign;  // the formats of those among them that `ofB` does not read
  const Values& givenToB;
  const Reading& actual;
  Reordering reordering = Reordering::Evident;
  bool mayReshape = true;
};

struct Ruling {
  std::optional<Arrangement> arrangement = std::nullopt;  // unless the shapes do not fit
  std::optional<Fault> fault = std::nullopt;
  std::string unjudged = {};
  bool overflowsInside = false;
  Errors errors = {};
  std::vector<Difference> differences = {};
  simd::PairSums weights = {};
};

Ruling judge(Case given);

// The one under which two tensors are nearest, and their squared distance over their squared sizes.
struct Fit {
  Arrangement arrangement;
  double distance;
};
std::optional<Fit> bestFit(const Tensor& first, const Reading& second, const std::vector<Arrangement>& arrangements,
                           const Workers& workers);

// Below this, two tensors are taken to mean the same, even if one of them is a little wrong.
inline constexpr double kNearDistance = 0.01;

}  // namespace goldref
