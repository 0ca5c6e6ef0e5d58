// Operators that run subgraphs. After a node's own inputs come the outer values that its subgraphs read.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "goldref/tensor.h"
#include "graph/node.h"
#include "graph/tensor_info.h"

namespace goldref {

class Subgraph;

struct IfNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Subgraph> thenBranch;
  std::shared_ptr<const Subgraph> elseBranch;
  bool wantsEqualShapes = false;
};

// Inputs: perhaps a trip count, perhaps a condition, the states. Outputs: the last states, then the scan outputs.
struct LoopNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Subgraph> body;
  int stateCount = 0;
};

// Inputs: the states, then the scan inputs. Outputs: the last states, then the scan outputs. A batched one first has
// an optional input of lengths, and a batch axis in front of all that it reads and writes.
struct ScanNode : GraphNode {
  struct Traversal {
    Index axis = 0;  // not counting a batch axis
    bool isReversed = false;
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Subgraph> body;
  int stateCount = 0;
  std::vector<Traversal> scanInputs;
  std::vector<Traversal> scanOutputs;
  bool isBatched = false;
};

struct SequenceMapNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Subgraph> body;
  int argumentCount = 0;
};

// An operator that keeps its rules, but is evaluated as a graph of others. The graph takes the inputs at `ports`, and
// gives the outputs that are not left out.
struct ExpandedNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const GraphNode> rules;
  std::vector<int> ports;
  std::function<std::shared_ptr<const Subgraph>(const std::vector<TensorInfo>&)> bodyFor;  // of known shapes
};

// Inputs: Q, K, V. A modifier may be null.
struct FlexAttentionNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::shared_ptr<const Subgraph> scoreModifier;
  std::shared_ptr<const Subgraph> probabilityModifier;
  std::optional<double> scale;
  std::optional<DType> softmaxType;
};

}  // namespace goldref
