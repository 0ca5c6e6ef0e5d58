// Operators that combine the elements along axes.
#pragma once

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

// The second input lists the axes.
struct ReduceNode : GraphNode {
  // Which axes are reduced when none is listed.
  enum class Unlisted : std::uint8_t { All, None, Spatial };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  bool keepDims = true;
  Unlisted unlisted = Unlisted::All;
};

struct SummingNode : ReduceNode {
  static constexpr Stages kStages{.floatSums = true};
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

GOLDREF_NODE(ReduceL1Node, ReduceNode);
GOLDREF_BOUNDED_NODE(ReduceL2Node, ReduceNode);
GOLDREF_BOUNDED_NODE(ReduceLogSumExpNode, ReduceNode);
GOLDREF_BOUNDED_NODE(ReduceLogSumNode, ReduceNode);
GOLDREF_NODE(ReduceMaxNode, ReduceNode);
GOLDREF_BOUNDED_NODE(ReduceMeanNode, SummingNode);
GOLDREF_NODE(ReduceMinNode, ReduceNode);
GOLDREF_NODE(ReduceProdNode, ReduceNode);
GOLDREF_NODE(ReduceSumNode, SummingNode);
GOLDREF_NODE(ReduceSumSquareNode, ReduceNode);

struct ReduceLpNode : ReduceNode {
  [[nodiscard]] const NodeTable& table() const override;

  double p = 2;
};

// Which element of a row is meant. A NaN beats every number, and -0 ties with +0.
struct Extreme {
  bool isSmallest = false;
  bool isLast = false;
};

struct ArgExtremeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
  bool keepDims = true;
  Extreme extreme;
};

// The second input is the axis.
struct CumulativeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  bool isExclusive = false;
  bool isReversed = false;
};

GOLDREF_NODE(CumProdNode, CumulativeNode);
GOLDREF_NODE(CumSumNode, CumulativeNode);

struct LogCumSumExpNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Index axis = 0;
};

}  // namespace goldref
