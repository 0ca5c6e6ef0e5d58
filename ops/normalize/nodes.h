// Operators that scale each element by a statistic of its neighbours, and the losses that build on them.
#pragma once

#include <optional>

#include "goldref/tensor.h"
#include "graph/node.h"

namespace goldref {

struct ExponentialNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;

  Index axis = -1;
  bool spansLaterAxes = false;
};

GOLDREF_NODE(HardmaxNode, ExponentialNode);
GOLDREF_BOUNDED_NODE(LogSoftmaxNode, ExponentialNode);
GOLDREF_BOUNDED_NODE(SoftmaxNode, ExponentialNode);

// Inputs: X, scale, bias, mean, variance. In training, further outputs: the running mean and variance, then the
// batch's.
struct BatchNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  double epsilon = 0;
  double momentum = 0;
  bool isTraining = false;
  bool isPerActivation = false;  // else the parameters are per channel
};

// Over all the axes from `axis` on. Inputs: X, scale, perhaps bias. Further outputs: the mean, and 1 / deviation.
struct TrailingNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;

  Index axis = -1;
  double epsilon = 0;
  DType statisticsType = DType::Float32;
};

GOLDREF_BOUNDED_NODE(LayerNormNode, TrailingNormNode);
GOLDREF_BOUNDED_NODE(RmsNormNode, TrailingNormNode);

// Over each image's groups of channels. Inputs: X, scale, bias.
struct GroupNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  std::optional<Index> groups;  // else each channel is one
  double epsilon = 0;
  bool scalesWholeGroups = false;  // else the parameters are per channel
};

struct LpNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = -1;
  Index p = 2;  // or 1
};

struct MeanVarianceNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Shape axes;  // none means all

  // Their quotient is added to the deviation. It need not be a binary fraction.
  double epsilon = 0;
  double epsilonDivisor = 1;
};

// Over a window of `size` channels.
struct LocalResponseNormNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  double alpha = 0;
  double beta = 0;
  double bias = 0;
  Index size = 1;
};

// Inputs: a score for each class along axis 1, each sample's label, perhaps each class's weight.
struct LossNode : GraphNode {
  enum class Reduction : std::uint8_t { None, Sum, Mean };

  void checkTensorAttributes(Validation& v) const override;

  Reduction reduction = Reduction::Mean;
  std::optional<Index> ignoredLabel;
};

GOLDREF_NODE(CrossEntropyLossNode, LossNode);  // further output: the log-probabilities
GOLDREF_NODE(LikelihoodLossNode, LossNode);

}  // namespace goldref
