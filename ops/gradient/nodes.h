// Gradient, which the loader rewrites into other nodes, and the few nodes that only those rewritings need.
#pragma once

#include <functional>
#include <vector>

#include "goldref/tensor.h"
#include "ops/boundary/nodes.h"
#include "ops/cast/nodes.h"

namespace goldref {

// Inputs: the point at which to differentiate, then the variables that it gives values to, then the target. Once it is
// rewritten, its inputs are the derivatives, which it passes on.
struct GradientNode : IdentityNode {
  [[nodiscard]] const NodeTable& table() const override;

  int variableCount = 0;
};

// An int64 tensor that depends only on the shapes of the inputs.
struct FromShapesNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::function<Tensor(const std::vector<Shape>&)> make;
};

// 1, 2, 3 and so on, in the shape of the input. A node that moves elements turns them into a record of where each of
// its own came from, with 0 for none.
struct PositionsNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// Inputs: terms, as many positions, and the output's shape. Each element is the sum of the terms at its position.
struct SumAtNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

// A cast to the type of the second input, which must be a float.
struct FloatCastNode : CastNode {
  void checkTensorAttributes(Validation& v) const override;
};

}  // namespace goldref
