// Convolutions and pools, of any spatial rank and either layout.
#pragma once

#include "graph/node.h"
#include "ops/window/window.h"

namespace goldref {

// The weights have the input's layout, with output channels in place of the batch.
struct ConvNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Window window;
  Index groups = 1;
};

// The weights have the input's layout, with input channels in place of the batch.
struct ConvTransposeNode : ConvNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Shape outputPadding;
  Shape outputShape;  // of the spatial axes; it overrides the pads
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
  bool limitsOutputPadding = true;
  bool oddPadGoesLast = false;  // under an output shape, unless the padding is SameUpper or SameLower
};

struct PoolNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;

  Window window;
};

// The second output says where each maximum first occurs, counting with the channels first.
struct MaxPoolNode : PoolNode {
  [[nodiscard]] const NodeTable& table() const override;

  bool columnMajorIndices = false;  // over the spatial axes
};

struct AveragePoolNode : PoolNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  bool countsPadding = false;
};

struct LpPoolNode : PoolNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  double p = 2;
};

// The inputs are the maxima, their indices and the output's shape, with the channels first.
struct MaxUnpoolNode : PoolNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// The inputs are the blocks, the image's spatial shape, and the window's.
struct Col2ImNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Window window;
};

}  // namespace goldref
