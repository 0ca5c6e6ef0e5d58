// Decision trees, in the one form that every encoding of them is read into.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/shape.h"

namespace goldref::ml {

enum class Branching : std::uint8_t { LessOrEqual, Less, GreaterOrEqual, Greater, Equal, NotEqual, Member, Leaf };

struct Forest {
  // How a feature can compare with a threshold.
  enum Outcome : std::uint8_t { kBelow, kEqual, kAbove, kMissing };

  // Both successors of a leaf are the leaf itself, so that rows can descend side by side.
  struct Node {
    double threshold = 0;
    std::array<std::uint32_t, 2> next{};  // if false, if true
    Index feature = 0;
    std::uint32_t set = 0;     // the position in `sets`, for Branching::Member
    std::uint8_t trueFor = 0;  // a bit for each Outcome; a member is kEqual
    Branching branching = Branching::Leaf;
  };

  struct Vote {
    Index target;
    double weight;
  };

  [[nodiscard]] std::span<const Vote> votesOf(Index node) const {
    return std::span(votes).subspan(firstVotes[node], firstVotes[node + 1] - firstVotes[node]);
  }

  std::vector<Node> nodes;
  std::vector<Index> roots;
  std::vector<std::vector<double>> sets;  // each sorted
  std::vector<Vote> votes;                // by node
  std::vector<Index> firstVotes;          // of each node, and then the end
  Index lastFeature = -1;
  Index firstTarget = 0;  // the range of the votes' targets
  Index lastTarget = -1;
  bool hasNegativeVotes = false;
};

// Nodes are known by their positions, and each is a leaf until it is made a branch.
class ForestBuilder {
 public:
  struct Branch {
    Branching branching;
    Index feature;
    double threshold;
    Index ifTrue;
    Index ifFalse;
    bool isTrueIfMissing;
    std::vector<double> members = {};
  };

  explicit ForestBuilder(Index nodes);

  void setBranch(Index node, Branch branch);
  void addVote(Index node, Forest::Vote vote);

  // Fails if the branches form a cycle.
  Forest finish(std::vector<Index> roots) &&;

 private:
  Forest forest_;
  std::vector<std::pair<Index, Forest::Vote>> votes_;
};

}  // namespace goldref::ml
