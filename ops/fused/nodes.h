// What onnxruntime's optimizers make of several operators. Each node holds the plain ones, and evaluates them in turn.
#pragma once

#include <memory>
#include <optional>

#include "graph/node.h"
#include "ops/linear/nodes.h"
#include "ops/window/nodes.h"

namespace goldref {

// A node whose last step is a function of one variable.
struct ActivatedNode : GraphNode {
  std::shared_ptr<const GraphNode> activation;  // may be null
};

// Inputs: X, the weights, perhaps the bias, perhaps a tensor that is added before the activation.
struct FusedConvNode : ActivatedNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  ConvNode conv;
};

struct FusedGemmNode : ActivatedNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  GemmNode gemm;
};

// Inputs: X, perhaps a bias along its last axis.
struct BiasedActivationNode : ActivatedNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// alpha A B, of transposed operands that broadcast as in MatMul.
struct FusedMatMulNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  struct Transposition {
    bool ofBatch = false;   // the first axis goes after the batch
    bool ofMatrix = false;  // then the last two change places
  };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  double alpha = 1;
  Transposition a;
  Transposition b;
};

// Normalises the last axis of X + skip + bias. That sum is output 3.
struct SkipNormNode : GraphNode {
  enum Input : std::uint8_t { X, Skip, Gamma, Beta };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int biasInput() const { return isCentred ? Beta + 1 : Beta; }

  double epsilon = 0;
  bool isCentred = true;  // else it divides by the root mean square, and has no beta
};

// Outputs: the normalised sum of the embeddings, how many ones each row of the mask has, and that sum.
struct EmbedNormNode : GraphNode {
  enum Input : std::uint8_t { WordIds, SegmentIds, Words, Positions, Segments, Gamma, Beta, Mask, PositionIds };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return Words; }

  double epsilon = 0;
};

// Attention whose queries, keys and values are projections of one input.
struct SelfAttentionNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { X, Weights, Bias, Mask, Past, ScoreBias, PastLength };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index heads = 1;
  std::optional<Shape> widths;  // of the three projections; else they are equal
  std::optional<double> scale;
  double maskedScore = 0;
  bool isCausal = false;
};

}  // namespace goldref
