// Operators that read or change a shape, and move no element.
#pragma once

#include <limits>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct ReshapeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  bool zeroIsLiteral = false;  // else 0 copies the input's dimension
};

struct FlattenNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 1;
};

struct SqueezeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct UnsqueezeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// The dimensions [start, end), clamped as a Python slice is.
struct ShapeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index start = 0;
  Index end = std::numeric_limits<Index>::max();
};

struct SizeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

}  // namespace goldref
