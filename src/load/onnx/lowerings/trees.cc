// ONNX has two encodings of trees. The older names each node by its tree and an id, and the newer by its position.
#include <array>
#include <cmath>
#include <unordered_map>

#include "load/onnx/ml_attributes.h"
#include "numeric/convert.h"
#include "ops/ml/forest.h"

namespace goldref {
namespace {

using namespace ml;

std::vector<double> realsOf(const std::optional<Tensor>& list) {
  if (!list) return {};
  require(kFloatTypes.contains(list->dtype()), "type.constraint", "the numbers of a tree cannot be {}", list->dtype());
  std::vector<double> reals(list->size());
  widen(Source::of(*list), list->size(), reals.data());
  return reals;
}

// Reads lists that must all be as long as the first.
class Columns {
 public:
  explicit Columns(NodeReader& r) : r_(r) {}

  Shape integers(const std::string& name) { return checked(name, r_.integers(name).value_or(Shape())); }

  // These may be left out, and are then zeros.
  Shape flags(const std::string& name) {
    Shape given = r_.integers(name).value_or(Shape());
    return given.empty() ? Shape(length_) : checked(name, std::move(given));
  }
  void skip(const std::string& name) {
    const std::optional<Tensor> given = readAtMostOne(r_, {name, name + "_as_tensor"});
    if (given && given->size() != 0) check(name, given->size());
  }

  std::vector<double> reals(const std::string& name) {
    return checked(name, realsOf(readAtMostOne(r_, {name, name + "_as_tensor"})));
  }

  Tensor tensor(const std::string& name, DType dtype) {
    Tensor list = readAtMostOne(r_, {name}).value_or(Tensor(dtype, {0}));
    require(list.dtype() == dtype, "type.mismatch", "{} is {}, but must be {}", name, list.dtype(), dtype);
    check(name, list.size());
    return list;
  }

  void check(const std::string& name, Index length) {
    if (first_.empty()) std::tie(first_, length_) = std::tie(name, length);
    require(length == length_, "ml.length", "{} has {} entries, but {} has {}", name, length, first_, length_);
  }

 private:
  template <class List>
  List checked(const std::string& name, List list) {
    check(name, std::ssize(list));
    return list;
  }

  NodeReader& r_;
  std::string first_;
  Index length_ = 0;
};

// The position of each node of the older encoding.
class NodeIds {
 public:
  NodeIds(const Shape& trees, const Shape& ids) {
    for (Index i = 0; i < std::ssize(ids); ++i) {
      require(byTree_[trees[i]].emplace(ids[i], i).second, "tree.node", "tree {} has two nodes {}", trees[i], ids[i]);
    }
  }

  [[nodiscard]] Index positionOf(Index tree, Index id) const {
    const auto own = byTree_.find(tree);
    require(own != byTree_.end() && own->second.contains(id), "tree.node", "tree {} has no node {}", tree, id);
    return own->second.at(id);
  }

  void requireCountedFromZero() const {
    for (const auto& [tree, positions] : byTree_) {
      for (const auto& [id, position] : positions) {
        require(id >= 0 && id < std::ssize(positions), "tree.node",
                "tree {} must number its {} nodes from 0, but has a node {}", tree, positions.size(), id);
      }
    }
  }

 private:
  std::map<Index, std::unordered_map<Index, Index>> byTree_;
};

Branching branchingNamed(std::string_view name) {
  constexpr std::array kNames{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"};
  if (name == "LEAF") return Branching::Leaf;
  const auto* const found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "attribute.value", "nodes_modes holds '{}', which is no mode", name);
  return static_cast<Branching>(found - kNames.begin());
}

// `voters` starts the names of the votes' attributes.
void readTreesByIds(NodeReader& r, ForestNode& node, const std::string& voters) {
  Columns nodes(r);
  const Shape trees = nodes.integers("nodes_treeids");
  const NodeIds ids(trees, nodes.integers("nodes_nodeids"));
  if (!node.labels) ids.requireCountedFromZero();
  const Tensor modes = nodes.tensor("nodes_modes", DType::String);
  const Shape features = nodes.integers("nodes_featureids");
  const std::vector<double> thresholds = nodes.reals("nodes_values");
  const Shape ifTrue = nodes.integers("nodes_truenodeids");
  const Shape ifFalse = nodes.integers("nodes_falsenodeids");
  const Shape ifMissing = nodes.flags("nodes_missing_value_tracks_true");
  nodes.skip("nodes_hitrates");

  ForestBuilder builder(std::ssize(trees));
  std::vector<bool> isChild(trees.size());
  for (Index i = 0; i < std::ssize(trees); ++i) {
    const Branching branching = branchingNamed(modes.elements<std::string>()[i]);
    if (branching == Branching::Leaf) continue;
    const Index onTrue = ids.positionOf(trees[i], ifTrue[i]);
    const Index onFalse = ids.positionOf(trees[i], ifFalse[i]);
    isChild[onTrue] = isChild[onFalse] = true;
    builder.setBranch(i, {branching, features[i], thresholds[i], onTrue, onFalse, ifMissing[i] != 0});
  }

  Columns votes(r);
  const Shape voterTrees = votes.integers(voters + "_treeids");
  const Shape voterIds = votes.integers(voters + "_nodeids");
  const Shape targets = votes.integers(voters + "_ids");
  const std::vector<double> weights = votes.reals(voters + "_weights");
  for (Index i = 0; i < std::ssize(targets); ++i) {
    builder.addVote(ids.positionOf(voterTrees[i], voterIds[i]), {targets[i], weights[i]});
  }

  Shape roots;
  std::set<Index> rooted;
  for (Index i = 0; i < std::ssize(trees); ++i) {
    if (!isChild[i] && rooted.insert(trees[i]).second) roots.push_back(i);
  }
  node.forest = std::make_shared<Forest>(std::move(builder).finish(std::move(roots)));
  node.base = realsOf(readAtMostOne(r, {"base_values", "base_values_as_tensor"}));
  node.transform = readTransform(r);
}

void readTargets(NodeReader& r, ForestNode& node) {
  const std::optional<Index> given = r.integer("n_targets");
  node.targets = given ? *given : std::max({Index{1}, std::ssize(node.base), checkedAdd(node.forest->lastTarget, 1)});
}

void readClassifier(NodeReader& r, ForestNode& node) {
  node.labels = readLabels(r, "classlabels_int64s");
  node.targets = node.classes();
  readTreesByIds(r, node, "class");
}

void readRegressor(NodeReader& r, ForestNode& node) {
  using enum ForestNode::Aggregate;
  node.aggregate = r.choice<ForestNode::Aggregate>("aggregate_function",
                                                   {{"SUM", Sum}, {"AVERAGE", Average}, {"MIN", Min}, {"MAX", Max}});
  readTreesByIds(r, node, "target");
  readTargets(r, node);
}

// The enumerators have the order of ONNX's numbers.
template <class Enum>
Enum enumerated(std::string_view name, Index number, Enum last) {
  require(number >= 0 && number <= static_cast<Index>(last), "attribute.value", "{} has {}, which is outside [0, {}]",
          name, number, static_cast<Index>(last));
  return static_cast<Enum>(number);
}

// A NaN ends each set. The last may end with the list.
std::vector<std::vector<double>> readSets(NodeReader& r, DType dtype) {
  std::vector<std::vector<double>> sets(1);
  for (const double member : realsOf(Columns(r).tensor("membership_values", dtype))) {
    if (std::isnan(member)) {
      sets.emplace_back();
    } else {
      sets.back().push_back(member);
    }
  }
  if (sets.back().empty()) sets.pop_back();
  return sets;
}

// The leaves take the positions after the branches.
void readEnsemble(NodeReader& r, ForestNode& node) {
  const Tensor splits = readExactlyOne(r, {"nodes_splits"});
  const std::vector<double> thresholds = realsOf(splits);
  Columns nodes(r);
  nodes.check("nodes_splits", splits.size());
  const Tensor modes = nodes.tensor("nodes_modes", DType::UInt8);
  const Shape features = nodes.integers("nodes_featureids");
  const Shape ifTrue = nodes.integers("nodes_truenodeids");
  const Shape ifFalse = nodes.integers("nodes_falsenodeids");
  const Shape trueIsLeaf = nodes.integers("nodes_trueleafs");
  const Shape falseIsLeaf = nodes.integers("nodes_falseleafs");
  const Shape ifMissing = nodes.flags("nodes_missing_value_tracks_true");
  nodes.skip("nodes_hitrates");
  Columns leaves(r);
  const Shape targets = leaves.integers("leaf_targetids");
  const std::vector<double> weights = realsOf(leaves.tensor("leaf_weights", splits.dtype()));

  std::vector<std::vector<double>> sets = readSets(r, splits.dtype());
  const Index tests = std::ranges::count(modes.elements<Branching>(), Branching::Member);
  require(tests == std::ssize(sets), "ml.length", "{} nodes test membership, but there are {} sets", tests,
          sets.size());

  const auto positionOf = [&](Index index, Index isLeaf) {
    const Index count = isLeaf != 0 ? std::ssize(targets) : splits.size();
    require(index >= 0 && index < count, "tree.node", "there is no {} {}, as there are {}",
            isLeaf != 0 ? "leaf" : "node", index, count);
    return isLeaf != 0 ? splits.size() + index : index;
  };
  ForestBuilder builder(splits.size() + std::ssize(targets));
  for (Index i = 0, set = 0; i < splits.size(); ++i) {
    const Branching branching = enumerated("nodes_modes", modes.elements<std::uint8_t>()[i], Branching::Member);
    builder.setBranch(i, {branching, features[i], thresholds[i], positionOf(ifTrue[i], trueIsLeaf[i]),
                          positionOf(ifFalse[i], falseIsLeaf[i]), ifMissing[i] != 0,
                          branching == Branching::Member ? std::move(sets[set++]) : std::vector<double>()});
  }
  for (Index i = 0; i < std::ssize(targets); ++i) builder.addVote(splits.size() + i, {targets[i], weights[i]});
  Shape roots = r.integers("tree_roots").value_or(Shape());
  for (Index& root : roots) root = positionOf(root, 0);

  node.forest = std::make_shared<Forest>(std::move(builder).finish(std::move(roots)));
  node.ownType = splits.dtype();
  node.aggregate =
      enumerated("aggregate_function", r.integer("aggregate_function").value_or(1), ForestNode::Aggregate::Max);
  node.transform = enumerated("post_transform", r.integer("post_transform").value_or(0), Transform::Probit);
  readTargets(r, node);
}

}  // namespace

std::vector<Lowering> treesLowerings() {
  return {
      row<ForestNode, readEnsemble>("TreeEnsemble", kMlDomain),
      row<ForestNode, readClassifier>("TreeEnsembleClassifier", kMlDomain),
      row<ForestNode, readRegressor>("TreeEnsembleRegressor", kMlDomain),
  };
}

}  // namespace goldref
