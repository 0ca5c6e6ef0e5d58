// Operators whose every output element depends on one element of each input.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct UnaryNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

GOLDREF_NODE(AbsNode, UnaryNode);
GOLDREF_NODE(BitwiseNotNode, UnaryNode);
GOLDREF_NODE(CeilNode, UnaryNode);
GOLDREF_NODE(ErfNode, UnaryNode);
GOLDREF_BOUNDED_NODE(ExpNode, UnaryNode);
GOLDREF_BOUNDED_NODE(Expm1Node, UnaryNode);
GOLDREF_NODE(FloorNode, UnaryNode);
GOLDREF_BOUNDED_NODE(HardSwishNode, UnaryNode);
GOLDREF_BOUNDED_NODE(Log1pNode, UnaryNode);
GOLDREF_NODE(LogNode, UnaryNode);
GOLDREF_BOUNDED_NODE(MishNode, UnaryNode);
GOLDREF_NODE(NegNode, UnaryNode);
GOLDREF_NODE(NotNode, UnaryNode);
GOLDREF_BOUNDED_NODE(ReciprocalNode, UnaryNode);
GOLDREF_NODE(ReluNode, UnaryNode);
GOLDREF_NODE(RoundNode, UnaryNode);
GOLDREF_NODE(SigmoidNode, UnaryNode);
GOLDREF_NODE(SignNode, UnaryNode);
GOLDREF_NODE(SoftplusNode, UnaryNode);
GOLDREF_NODE(SoftsignNode, UnaryNode);
GOLDREF_BOUNDED_NODE(SqrtNode, UnaryNode);
GOLDREF_NODE(TanhNode, UnaryNode);

GOLDREF_NODE(AcosNode, UnaryNode);
GOLDREF_NODE(AcoshNode, UnaryNode);
GOLDREF_NODE(AsinNode, UnaryNode);
GOLDREF_NODE(AsinhNode, UnaryNode);
GOLDREF_NODE(AtanNode, UnaryNode);
GOLDREF_NODE(AtanhNode, UnaryNode);
GOLDREF_NODE(CosNode, UnaryNode);
GOLDREF_NODE(CoshNode, UnaryNode);
GOLDREF_NODE(SinNode, UnaryNode);
GOLDREF_NODE(SinhNode, UnaryNode);
GOLDREF_NODE(TanNode, UnaryNode);

// Each activation reads the coefficients that its formula names.
struct Coefficients {
  double alpha = 0;
  double beta = 0;
  double gamma = 0;
};

struct ActivationNode : UnaryNode {
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Coefficients coefficients;
};

GOLDREF_NODE(CeluNode, ActivationNode);
GOLDREF_NODE(EluNode, ActivationNode);
GOLDREF_NODE(HardSigmoidNode, ActivationNode);
GOLDREF_BOUNDED_NODE(LeakyReluNode, ActivationNode);
GOLDREF_NODE(SeluNode, ActivationNode);
GOLDREF_BOUNDED_NODE(SwishNode, ActivationNode);
GOLDREF_NODE(ThresholdedReluNode, ActivationNode);

struct ShrinkNode : UnaryNode {
  [[nodiscard]] const NodeTable& table() const override;

  double threshold = 0;
  double bias = 0;
};

// Inputs: the gate, and the values that it scales.
struct SwiGluNode : ActivationNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

// The same with Gelu.
struct GeGluNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  bool usesTanh = false;
};

// Tells which elements are one of the chosen special values.
struct ClassifyNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool detectsNan = false;
  bool detectsNegativeInfinity = false;
  bool detectsPositiveInfinity = false;
};

struct BitCastNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  DType to = DType::Undefined;
};

struct GeluNode : UnaryNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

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
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
  [[nodiscard]] virtual DType resultType(DType key) const { return key; }

  Rule rule = Rule::AllWays;
  std::optional<Index> axis;
};

GOLDREF_NODE(AddNode, BroadcastNode);
GOLDREF_NODE(BitwiseAndNode, BroadcastNode);
GOLDREF_NODE(BitwiseOrNode, BroadcastNode);
GOLDREF_NODE(BitwiseXorNode, BroadcastNode);
GOLDREF_BOUNDED_NODE(DivNode, BroadcastNode);
GOLDREF_NODE(MaxNode, BroadcastNode);
GOLDREF_BOUNDED_NODE(MeanNode, BroadcastNode);
GOLDREF_NODE(MinNode, BroadcastNode);
GOLDREF_NODE(MulNode, BroadcastNode);
GOLDREF_BOUNDED_NODE(PowNode, BroadcastNode);
GOLDREF_NODE(SubNode, BroadcastNode);
GOLDREF_BOUNDED_NODE(SumNode, BroadcastNode);

struct BitShiftNode : BroadcastNode {
  [[nodiscard]] const NodeTable& table() const override;

  bool shiftsLeft = false;
};

struct ModNode : BroadcastNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool truncates = false;  // else the quotient is floored
  bool mayFloorFloats = true;
};

struct PReluNode : BroadcastNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  // This node, with the axis at which a slope of that rank starts.
  [[nodiscard]] PReluNode alignedFor(int inputRank, int slopeRank) const;

  bool listsChannels = false;  // a slope of rank 1 runs along axis 1, not the last
};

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
