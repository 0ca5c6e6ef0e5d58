#include "ops/ml/forest.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.h"

namespace goldref::ml {
namespace {

std::uint8_t trueOutcomes(const ForestBuilder::Branch& branch) {
  constexpr unsigned kBelow = 1U << Forest::kBelow;
  constexpr unsigned kEqual = 1U << Forest::kEqual;
  constexpr unsigned kAbove = 1U << Forest::kAbove;
  constexpr std::array kOfBranching{kBelow | kEqual, kBelow, kAbove | kEqual, kAbove, kEqual, kBelow | kAbove, kEqual};
  unsigned outcomes = kOfBranching.at(static_cast<std::size_t>(branch.branching));
  // Every number comes out as below a NaN, but really only differs from it.
  if (std::isnan(branch.threshold) && branch.branching != Branching::NotEqual) outcomes &= ~kBelow;
  return static_cast<std::uint8_t>(outcomes | (branch.isTrueIfMissing ? 1U << Forest::kMissing : 0));
}

// Removes nodes that no remaining branch leads to. What is left lies on or below a cycle.
void requireNoCycle(std::span<const Forest::Node> nodes) {
  const auto successors = [&](Index i) {
    return std::span(nodes[i].next).first(nodes[i].branching == Branching::Leaf ? 0 : 2);
  };
  std::vector<Index> parents(nodes.size());
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    for (const Index next : successors(i)) ++parents[next];
  }
  std::vector<Index> removed;
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    if (parents[i] == 0) removed.push_back(i);
  }
  for (std::size_t done = 0; done < removed.size(); ++done) {
    for (const Index next : successors(removed[done])) {
      if (--parents[next] == 0) removed.push_back(next);
    }
  }
  const auto left = std::ranges::find_if(parents, [](Index count) { return count != 0; });
  require(left == parents.end(), "tree.cycle", "the node at position {} is on or below a cycle of branches",
          left - parents.begin());
}

}  // namespace

ForestBuilder::ForestBuilder(Index nodes) {
  if (!std::in_range<std::uint32_t>(nodes))
    fail(Status::Unsupported, "limit.size", "{} tree nodes are too many", nodes);
  for (std::uint32_t i = 0; i < nodes; ++i) forest_.nodes.push_back({.next = {i, i}});
}

void ForestBuilder::setBranch(Index node, Branch branch) {
  require(branch.feature >= 0, "tree.feature", "the node at position {} reads feature {}", node, branch.feature);
  forest_.lastFeature = std::max(forest_.lastFeature, branch.feature);
  forest_.nodes[node] = {
      .threshold = branch.threshold,
      .next = {static_cast<std::uint32_t>(branch.ifFalse), static_cast<std::uint32_t>(branch.ifTrue)},
      .feature = branch.feature,
      .set = static_cast<std::uint32_t>(forest_.sets.size()),
      .trueFor = trueOutcomes(branch),
      .branching = branch.branching};
  if (branch.branching == Branching::Member) std::ranges::sort(forest_.sets.emplace_back(std::move(branch.members)));
}

void ForestBuilder::addVote(Index node, Forest::Vote vote) {
  require(vote.target >= 0, "tree.target", "a leaf votes for target {}", vote.target);
  forest_.firstTarget = votes_.empty() ? vote.target : std::min(forest_.firstTarget, vote.target);
  forest_.lastTarget = std::max(forest_.lastTarget, vote.target);
  forest_.hasNegativeVotes = forest_.hasNegativeVotes || vote.weight < 0;
  votes_.emplace_back(node, vote);
}

Forest ForestBuilder::finish(std::vector<Index> roots) && {
  requireNoCycle(forest_.nodes);
  forest_.roots = std::move(roots);
  std::vector<Index>& first = forest_.firstVotes;
  first.resize(forest_.nodes.size() + 1);
  for (const auto& [node, vote] : votes_) ++first[node];
  std::partial_sum(first.begin(), first.end(), first.begin());
  forest_.votes.resize(votes_.size());
  for (const auto& [node, vote] : votes_) forest_.votes[--first[node]] = vote;
  return std::move(forest_);
}

}  // namespace goldref::ml
