// Operators that draw random numbers. docs/operators/random.md defines every draw.
#pragma once

#include <optional>

#include "graph/node.h"
#include "ops/random/stream.h"

namespace goldref {

struct RandomNode : GraphNode {
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  RandomStream stream;
};

// Has one input whose shape it takes, or none.
struct RandomFillNode : RandomNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] int keyInput() const override { return 1; }  // there is none, so the output chooses

  std::optional<Shape> shape;  // else the input's
  std::optional<DType> dtype;  // else the input's
};

struct RandomUniformNode : RandomFillNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  double low = 0;
  double high = 1;
};

struct RandomNormalNode : RandomFillNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  double mean = 0;
  double deviation = 1;
};

struct BernoulliNode : RandomNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  std::optional<DType> dtype;  // else the input's
};

struct MultinomialNode : RandomNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  DType dtype = DType::Int32;
  Index sampleCount = 1;
};

// Inputs: data, perhaps the ratio, perhaps whether it is training. Outputs: the result, perhaps the mask.
struct DropoutNode : RandomNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  double ratio = 0.5;       // where it is no input
  bool isTraining = false;  // likewise
  bool isMaskBool = true;   // else it has the data's type
};

}  // namespace goldref
