// Matrix products.
#pragma once

#include "graph/node.h"

namespace goldref {

// As numpy.matmul.
struct MatMulNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] int keyInput() const override { return 1; }
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

// alpha A B + beta C.
struct GemmNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  double alpha = 1;
  double beta = 1;
  bool transposeA = false;
  bool transposeB = false;
  bool broadcastsC = true;
  bool readsC = true;         // else only its shape counts
  bool takesAnyRank = false;  // A may be a vector, or a stack of matrices
};

// Each token times the matrices of the groups that it selects.
struct GroupedMatMulNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  enum Input : std::uint8_t { Tokens, Weights, Selections, Bias };

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  bool transposeWeights = false;
};

}  // namespace goldref
