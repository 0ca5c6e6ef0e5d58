// One step of an optimiser.
#pragma once

#include "graph/node.h"

namespace goldref {

// Inputs: the learning rate, the update count, all the optimised tensors, all their gradients, then each kind of state
// for all of them. Outputs: the new tensors, then each kind of new state.
struct OptimizerNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] int keyInput() const override { return 2; }
  [[nodiscard]] virtual int stateCount() const { return 1; }

  double normCoefficient = 0;
};

struct AdagradNode : OptimizerNode {
  [[nodiscard]] const NodeTable& table() const override;

  double decayFactor = 0;
  double epsilon = 0;
};

struct AdamNode : OptimizerNode {
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int stateCount() const override { return 2; }

  double alpha = 0;
  double beta = 0;
  double epsilon = 0;
  double normCoefficientPost = 0;
};

struct MomentumNode : OptimizerNode {
  [[nodiscard]] const NodeTable& table() const override;

  double alpha = 0;
  double beta = 0;
  bool isNesterov = false;
};

}  // namespace goldref
