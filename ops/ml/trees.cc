// Tree ensembles. A score is the exact aggregate of its votes plus its base value, rounded once.
#include <cmath>
#include <limits>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/ml/forest.h"
#include "ops/ml/scores.h"

namespace goldref::ml {
namespace {

using Aggregate = ForestNode::Aggregate;

static_assert(std::numeric_limits<long double>::digits >= 63, "an int64 feature is compared as a long double");

template <class Feature>
std::uint32_t successorOf(const Forest& forest, const Forest::Node& node, Feature feature) {
  const auto x = static_cast<std::conditional_t<std::is_same_v<Feature, std::int64_t>, long double, double>>(feature);
  unsigned outcome = unsigned{x >= node.threshold} + unsigned{x > node.threshold};
  if (node.branching == Branching::Member) [[unlikely]] {
    const std::vector<double>& set = forest.sets[node.set];
    outcome = std::binary_search(set.begin(), set.end(), x) ? Forest::kEqual : Forest::kBelow;
  }
  if (std::isnan(x)) outcome = Forest::kMissing;
  return node.next[(node.trueFor >> outcome) & 1U];
}

// Takes each row from the root to its leaf. Several descend side by side, so that their loads overlap.
template <class Feature>
void descend(const Forest& forest, Index root, const Feature* rows, Index width, std::span<Index> leaves) {
  constexpr Index kSideBySide = 8;
  std::ranges::fill(leaves, root);
  if (forest.nodes[root].branching == Branching::Leaf) return;
  for (const Range group : chunksOf({0, std::ssize(leaves)}, kSideBySide)) {
    for (bool moved = true; moved;) {
      moved = false;
      for (Index i = group.begin; i < group.end(); ++i) {
        const Forest::Node& node = forest.nodes[leaves[i]];
        const Index next = successorOf(forest, node, rows[i * width + node.feature]);
        moved |= next != leaves[i];
        leaves[i] = next;
      }
    }
  }
}

// Calls use(i, vote) for each vote that row i of the range gets. There are at most kChunk rows.
template <class Use>
void forEachVote(const Forest& forest, const Tensor& x, Range rows, const Use& use) {
  const Index width = x.shape()[1];
  std::array<Index, kChunk> leaves;
  for (const Index root : forest.roots) {
    visitDType<kFeatureTypes>(x.dtype(), [&]<DType T>(DTypeTag<T>) {
      descend(forest, root, x.elements<Storage<T>>().data() + rows.begin * width, width,
              std::span(leaves).first(rows.count));
    });
    for (Index i = 0; i < rows.count; ++i) {
      for (const Forest::Vote& vote : forest.votesOf(leaves[i])) use(i, vote);
    }
  }
}

// Adds, and returns exactly what the rounding lost (Knuth), or NaN if the sum is not finite.
double addWithError(double& sum, double term) {
  const double before = sum;
  sum += term;
  const double taken = sum - before;
  return (before - (sum - taken)) + (term - taken);
}

// Computes the scores of a few rows at a time.
class Tally {
 public:
  Tally(const ForestNode& node, const Tensor& x, Tensor& scores) : node_(node), x_(x), scores_(Sink::of(scores)) {}

  void score(Range rows) {
    const Index count = rows.count * node_.targets;
    high_.assign(count, 0);
    low_.assign(count, 0);
    while (std::ssize(bases_) < count)
      bases_.push_back(node_.base.empty() ? 0 : node_.base[bases_.size() % node_.base.size()]);
    std::vector<bool> isInexact(rows.count);
    if (node_.aggregate == Aggregate::Min || node_.aggregate == Aggregate::Max) {
      chooseVotes(rows);
    } else {
      forEachVote(*node_.forest, x_, rows, [&](Index row, const Forest::Vote& vote) {
        const Index i = row * node_.targets + vote.target;
        const double lost = addWithError(high_[i], vote.weight);
        if (lost != 0 && addWithError(low_[i], lost) != 0) isInexact[row] = true;
      });
    }
    roundOnce(scores_.part({rows.begin * node_.targets, count}), [&]<class R>() {
      return [&](Range part) { return finished(load<R>(high_, part) + load<R>(low_, part), part); };
    });
    for (Index row = 0; row < rows.count; ++row) {
      if (isInexact[row]) sumEveryVote(rows.begin + row);
    }
  }

 private:
  template <Reals R>
  static R load(const std::vector<double>& numbers, Range range) {
    return R::load({DType::Float64, numbers.data()}, range);
  }

  // Everything before the one division is exact at a high enough precision.
  template <Reals R>
  [[nodiscard]] R finished(const R& votes, Range targets) const {
    if (node_.aggregate != Aggregate::Average) return votes + load<R>(bases_, targets);
    const auto trees = static_cast<double>(node_.forest->roots.size());
    return (votes + load<R>(bases_, targets) * trees) / trees;
  }

  void chooseVotes(Range rows) {
    std::vector<bool> hasVote(high_.size());
    forEachVote(*node_.forest, x_, rows, [&](Index row, const Forest::Vote& vote) {
      const Index i = row * node_.targets + vote.target;
      const bool isBetter = node_.aggregate == Aggregate::Min ? vote.weight < high_[i] : vote.weight > high_[i];
      if (!hasVote[i] || isBetter || std::isnan(vote.weight)) high_[i] = vote.weight;
      hasVote[i] = true;
    });
  }

  // For a row with a sum that two doubles do not hold.
  void sumEveryVote(Index row) const {
    std::vector<std::vector<double>> votes(node_.targets);
    forEachVote(*node_.forest, x_, {row, 1},
                [&](Index, const Forest::Vote& vote) { votes[vote.target].push_back(vote.weight); });
    for (Index target = 0; target < node_.targets; ++target) {
      roundOnce(scores_.part({row * node_.targets + target, 1}), [&]<class R>() {
        return [&](Range) {
          const R sum =
              sumAlong<R>(std::ssize(votes[target]), [&](Range part) { return load<R>(votes[target], part); });
          return finished(sum + 0, {target, 1});
        };
      });
    }
  }

  const ForestNode& node_;
  const Tensor& x_;
  Sink scores_;
  std::vector<double> high_;  // each aggregate is high + low
  std::vector<double> low_;
  std::vector<double> bases_;
};

// Exporters give two classes one score, that of the second, under either class's number.
bool hasOneScoreForTwoClasses(const ForestNode& node) {
  return node.classes() == 2 && node.forest->firstTarget == node.forest->lastTarget;
}

void predict(const ForestNode& node, Operands& io) {
  constexpr Index kScoresAtOnce = 16384;
  const Forest& forest = *node.forest;
  Tensor x = asRows(io.input(0));
  if (x.dtype() == DType::Float16) x = convertedTo(DType::Float32, x);
  const Index rows = x.shape()[0];
  Tensor scores(node.ownType.value_or(DType::Float32), {rows, node.targets});
  io.workers().share(rows, static_cast<double>(40 * std::ssize(forest.roots) + 5 * node.targets), [&](Range part) {
    Tally tally(node, x, scores);
    for (const Range block : chunksOf(part, std::min(kChunk, ceilDivide(kScoresAtOnce, node.targets))))
      tally.score(block);
  });
  if (hasOneScoreForTwoClasses(node)) {
    Tensor second(DType::Float32, {rows});
    copyElements(Source::of(scores, forest.firstTarget, 2), Sink::of(second));
    const bool isProbability =
        node.transform == Transform::Probit || (node.transform == Transform::None && !forest.hasNegativeVotes);
    scores = withFirstClass(second, isProbability ? 1 : 0);
  }
  writePredictions(node, io, scores);
}

template <int Rank, DType T>
struct OpForest final : ForestNode {
  void eval(Operands& io) const override { predict(*this, io); }
};

}  // namespace

void ForestNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  require(!ownType || x.mayHaveRank(2), "ml.rank", "the input has shape {}, but must be [N, C]", x.shapeText());
  const auto [rows, features] = checkedRows(x);
  require(x.dtype == DType::Undefined || x.dtype == ownType.value_or(x.dtype), "type.mismatch",
          "the input is {}, but the trees are {}", x.dtype, ownType.value_or(x.dtype));
  require(!features.isKnown() || forest->lastFeature < *features, "tree.feature",
          "a node reads feature {}, but the input has {}", forest->lastFeature, features.text());
  require(targets > 0, "attribute.value", "n_targets must be positive, not {}", targets);
  require(forest->lastTarget < targets, "tree.target", "a leaf votes for target {}, but there are {}",
          forest->lastTarget, targets);
  require(base.empty() || std::ssize(base) == targets || (base.size() == 1 && hasOneScoreForTwoClasses(*this)),
          "ml.length", "there are {} base values for {} scores", base.size(), targets);
  setPredictions(*this, v, rows, targets, ownType.value_or(DType::Float32));
}

GOLDREF_INSTANTIATE(ForestNode, OpForest, Stepped, AnyRank, kFeatureTypes | DTypeSet{DType::Float16})

}  // namespace goldref::ml
