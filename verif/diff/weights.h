// Pairs the constants of two regions, and tells a changed weight from a rounded one.
#pragma once

#include <optional>
#include <vector>

#include "verif/diff/coding.h"
#include "verif/diff/layout.h"
#include "verif/report/findings.h"

namespace goldref {

// A constant that a node computes with.
struct Weights {
  const Site* site;
  ValueId id;
  Tensor stored;
  Reading reading;
  std::optional<Coding> coding;  // of what is stored. The reading has one also if that was dequantized already
  bool isStored;                 // else it is computed from other constants, with roundings of its own
};

struct WeightPair {
  std::size_t a;
  std::size_t b;
  Arrangement arrangement;
  simd::PairSums sums;
  std::optional<Picture> change = std::nullopt;  // if their formats do not explain the difference
};

// `values` may replace constants.
std::vector<Weights> weightsOf(const Replay& replay, const Region& region, const Values& values);

// `slack` is for weights that were computed, relative to the largest.
std::vector<WeightPair> pairWeights(const std::vector<Weights>& a, const std::vector<Weights>& b, double slack,
                                    const Workers& workers);

// Takes each BatchNormalization that follows a convolution or a matrix product into that node, with new weights in
// `values`. Returns whether there was any.
bool foldBatchNorms(const Replay& replay, Region& region, Values& values);

}  // namespace goldref
