// Operators whose every output element depends on one element of each input.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct UnaryNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
};

GOLDREF_NODE(AbsNode, UnaryNode);
GOLDREF_NODE(ErfNode, UnaryNode);
GOLDREF_NODE(ExpNode, UnaryNode);
GOLDREF_NODE(LogNode, UnaryNode);
GOLDREF_NODE(NegNode, UnaryNode);
GOLDREF_NODE(NotNode, UnaryNode);
GOLDREF_NODE(ReciprocalNode, UnaryNode);
GOLDREF_NODE(ReluNode, UnaryNode);
GOLDREF_NODE(SigmoidNode, UnaryNode);
GOLDREF_NODE(SqrtNode, UnaryNode);
GOLDREF_NODE(TanhNode, UnaryNode);

struct GeluNode : UnaryNode {
  [[nodiscard]] const NodeTable& table() const override;

  bool usesTanh = false;
};

// A bound is an input, else an attribute, else the end of the type's finite range.
struct ClipNode : UnaryNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<double> min;
  std::optional<double> max;
};

struct BroadcastNode : GraphNode {
  enum class Rule : std::uint8_t {
    AllWays,  // NumPy's
    EqualShapes,
    SecondToFirst,  // the second input's axes are the first's from `axis` on, or its last
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] virtual DType resultType(DType key) const { return key; }

  Rule rule = Rule::AllWays;
  std::optional<Index> axis;
};

GOLDREF_NODE(AddNode, BroadcastNode);
GOLDREF_NODE(DivNode, BroadcastNode);
GOLDREF_NODE(MaxNode, BroadcastNode);
GOLDREF_NODE(MinNode, BroadcastNode);
GOLDREF_NODE(MulNode, BroadcastNode);
GOLDREF_NODE(PowNode, BroadcastNode);
GOLDREF_NODE(SubNode, BroadcastNode);
GOLDREF_NODE(SumNode, BroadcastNode);

struct PredicateNode : BroadcastNode {
  [[nodiscard]] DType resultType(DType /*key*/) const override { return DType::Bool; }
};

GOLDREF_NODE(AndNode, PredicateNode);
GOLDREF_NODE(EqualNode, PredicateNode);
GOLDREF_NODE(GreaterNode, PredicateNode);
GOLDREF_NODE(GreaterOrEqualNode, PredicateNode);
GOLDREF_NODE(LessNode, PredicateNode);
GOLDREF_NODE(LessOrEqualNode, PredicateNode);
GOLDREF_NODE(OrNode, PredicateNode);
GOLDREF_NODE(XorNode, PredicateNode);

struct WhereNode : BroadcastNode {
  [[nodiscard]] int keyInput() const override { return 1; }
  [[nodiscard]] const NodeTable& table() const override;
};

}  // namespace goldref
