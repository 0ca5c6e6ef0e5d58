// A node has three layers: its rules, in a subclass of GraphNode; its arithmetic, in a subclass of that for each rank
// and dtype; and a table that lists those. docs/adding-an-operator.md shows one.
#pragma once

#include <memory>
#include <vector>

#include "core/dtypes.h"
#include "numeric/datapath.h"

namespace goldref {

class GraphNode;
class Operands;
class Validation;
struct ErrorBound;
struct Evaluation;

enum class Numerics : std::uint8_t {
  Copied,       // elements are moved, bit for bit; one instantiation serves every dtype
  Exact,        // nothing is rounded
  RoundedOnce,  // the exact value of the formula, rounded to nearest-even
  Stepped,      // a documented sequence of correctly rounded steps
  Foreign,      // whatever a plugin computes; one instantiation serves every dtype
};

inline constexpr int kAnyRank = -1;
inline constexpr DType kAnyDType = DType::Undefined;

template <int... Listed>
struct Ranks {};
using AnyRank = Ranks<kAnyRank>;

// The factory, and the support matrix.
struct NodeTable {
  struct Row {
    int rank;
    DType dtype;
    std::unique_ptr<GraphNode> (*instantiate)(const GraphNode& rules);
  };

  // The first row that serves, or null.
  [[nodiscard]] const Row* find(int rank, DType dtype) const;

  Numerics numerics;
  DTypeSet dtypes;
  Stages stages;
  std::vector<Row> rows;
};

class GraphNode {
 public:
  // Those stages of a datapath that eval follows. A subclass that has some declares its own.
  static constexpr Stages kStages{};

  virtual ~GraphNode() = default;

  // Checks what is known of the inputs, and states what follows for the outputs. It runs when the model is loaded,
  // when inputs are bound, and again just before eval if it was short of facts.
  virtual void checkTensorAttributes(Validation& v) const = 0;

  // Only the subclasses in table() evaluate. Their operands have passed the check, and some output is not empty.
  virtual void eval(Operands& io) const;

  [[nodiscard]] virtual const NodeTable& table() const = 0;

  // What another implementation may give for one output. It is not asked of a node whose class is Copied or Exact.
  [[nodiscard]] virtual ErrorBound errorBound(const Evaluation& e) const;

  // The input whose rank and dtype choose from the table. A node without that input goes by its first output.
  [[nodiscard]] virtual int keyInput() const { return 0; }

 protected:
  GraphNode() = default;
  GraphNode(const GraphNode&) = default;
  GraphNode& operator=(const GraphNode&) = default;
};

template <class Node, class Op>
std::unique_ptr<GraphNode> instantiate(const GraphNode& rules) {
  auto* const op = new Op;
  std::unique_ptr<GraphNode> owner(op);
  static_cast<Node&>(*op) = static_cast<const Node&>(rules);
  return owner;
}

template <class Node, template <int, DType> class Op, Numerics Class, class RankList, DTypeSet Types>
NodeTable makeTable() {
  NodeTable table{Class, Types, Node::kStages, {}};
  const auto addRank = [&]<int Rank>() {
    if constexpr (Class == Numerics::Copied || Class == Numerics::Foreign) {
      table.rows.push_back({Rank, kAnyDType, instantiate<Node, Op<Rank, kAnyDType>>});
    } else {
      forEachDType<Types>(
          [&]<DType T>(DTypeTag<T>) { table.rows.push_back({Rank, T, instantiate<Node, Op<Rank, T>>}); });
    }
  };
  [&]<int... Listed>(Ranks<Listed...>) { (addRank.template operator()<Listed>(), ...); }(RankList{});
  return table;
}

}  // namespace goldref

// GOLDREF_INSTANTIATE(Node, Op, numerics, ranks, dtypes) defines Node::table().
#define GOLDREF_INSTANTIATE(Node, ...)                             \
  const NodeTable& Node::table() const {                           \
    static const NodeTable table = makeTable<Node, __VA_ARGS__>(); \
    return table;                                                  \
  }

// Declares a node that shares all its rules with its family.
#define GOLDREF_NODE(Node, Family)                         \
  struct Node : Family {                                   \
    [[nodiscard]] const NodeTable& table() const override; \
  }

// The same, with an error bound of its own.
#define GOLDREF_BOUNDED_NODE(Node, Family)                                   \
  struct Node : Family {                                                     \
    [[nodiscard]] const NodeTable& table() const override;                   \
    [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override; \
  }
