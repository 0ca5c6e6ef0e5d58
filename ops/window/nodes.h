// Convolutions and pools, of any spatial rank and either layout.
#pragma once

#include "graph/node.h"
#include "ops/window/window.h"

namespace goldref {

// The weights have the input's layout, with output channels in place of the batch.
struct ConvNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Window window;
  Index groups = 1;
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

  bool countsPadding = false;
};

}  // namespace goldref
