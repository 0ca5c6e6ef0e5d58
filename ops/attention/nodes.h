// Attention, and the operators that prepare its inputs or stand in for it.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

// Outputs: the result, all the keys, all the values, and the scores at one stage.
struct AttentionNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { Q, K, V, Mask, PastKey, PastValue, KeyCounts };
  enum class Stage : std::uint8_t { Product, Capped, Biased, Weights };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Index> queryHeads;
  std::optional<Index> keyHeads;
  std::optional<double> scale;
  double softcap = 0;
  DType leastSoftmaxType = DType::Float32;
  Stage shownStage = Stage::Product;
  bool isCausal = false;
  std::optional<Index> leftWindow;
  std::optional<Index> rightWindow;
  bool padsMask = false;  // else its last axis broadcasts
};

// Outputs: the result, the last state, and the state after each token.
struct LinearAttentionNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { Query, Key, Value, PastState, Decay, Beta };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index queryHeads = 1;
  Index keyHeads = 1;
  std::optional<Index> valueHeads;  // else as many as key heads
  std::optional<double> scale;
  bool isGated = false;
  bool isDelta = false;
  bool allowsEmptyHeads = true;
};

struct RotaryEmbeddingNode : GraphNode {
  enum Input : std::uint8_t { X, Cosines, Sines, PositionIds };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<Index> heads;
  Index rotatedSize = 0;  // 0 for the whole head
  bool isInterleaved = false;
};

// Outputs: the result, and the positions that the next call will need.
struct CausalConvNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { X, Weights, Bias, PastState };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index dilation = 1;
  bool appliesSwish = false;
};

}  // namespace goldref
