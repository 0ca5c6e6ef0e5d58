// Operators that make, read or compute on quantized tensors. A code stands for (code - zero point) scale.
#pragma once

#include <optional>

#include "graph/node.h"
#include "numeric/formats.h"
#include "ops/linear/nodes.h"
#include "ops/window/nodes.h"

namespace goldref {

// Which inputs hold a quantized tensor and its parameters. Without a scale it is 1, and without a zero point 0.
struct QuantizedPorts {
  static constexpr int kNone = 1 << 30;  // past the inputs of every node

  int codes = kNone;
  int scale = kNone;
  int zeroPoint = kNone;
};

// Inputs: x, the scale, perhaps the zero point. Their shape says if they serve the tensor, a slice or a block each.
struct LinearQuantizerNode : GraphNode {
  std::optional<Index> axis;  // without one, the parameters are scalars
  Index blockSize = 0;
  std::optional<DType> outputType;
};

struct QuantizeNode : LinearQuantizerNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  std::optional<DType> precision;  // of the division; else the scale's
  ByteFloatRounding rounding;
};

struct DequantizeNode : LinearQuantizerNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

// Outputs: the codes, the scale, the zero point.
struct DynamicQuantizeNode : GraphNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;
};

// The output has the type of its zero point, else that of b's scale, else it is the int32 sums.
struct QuantizedProductNode : GraphNode {
  static constexpr Stages kStages{.integerSums = true};
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  QuantizedPorts a;
  QuantizedPorts b;
  QuantizedPorts y;
  int bias = QuantizedPorts::kNone;
};

// `a` is the input and `b` the weights, whose parameters may be per output channel.
struct QuantizedConvNode : QuantizedProductNode {
  void checkTensorAttributes(Validation& v) const override;

  ConvNode conv;
};

GOLDREF_NODE(ConvIntegerNode, QuantizedConvNode);

struct QLinearConvNode : QuantizedConvNode {
  static constexpr Stages kStages{.integerSums = true, .requantizer = true};

  [[nodiscard]] const NodeTable& table() const override;
};

// The parameters of `a` may be per row, and those of `b` per column.
struct QuantizedMatMulNode : QuantizedProductNode {
  void checkTensorAttributes(Validation& v) const override;
};

GOLDREF_NODE(MatMulIntegerNode, QuantizedMatMulNode);
GOLDREF_NODE(DynamicQuantizeMatMulNode, QuantizedMatMulNode);  // `a` is float32, and is quantized first

struct QLinearMatMulNode : QuantizedMatMulNode {
  static constexpr Stages kStages{.integerSums = true, .requantizer = true};

  [[nodiscard]] const NodeTable& table() const override;
};

struct MatMulIntegerToFloatNode : QuantizedMatMulNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
};

struct QGemmNode : QuantizedProductNode {
  static constexpr Stages kStages{.integerSums = true, .requantizer = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  GemmNode gemm;
};

// Inputs: A, the packed columns of B, their scales, and perhaps zero points, the block of each row of B, and a bias.
struct MatMulNBitsNode : GraphNode {
  static constexpr Stages kStages{.floatSums = true};

  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index depth = 0;
  Index columns = 0;
  Index bits = 0;
  Index blockSize = 0;
};

// A plain operator between quantized tensors of one type, each with one scale and zero point.
struct QLinearNode : GraphNode {
  [[nodiscard]] int keyInput() const override { return operands.empty() ? 0 : operands.front().codes; }
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  std::vector<QuantizedPorts> operands;
  QuantizedPorts y;
};

// The operands broadcast by NumPy's rule.
struct QLinearElementwiseNode : QLinearNode {
  void checkTensorAttributes(Validation& v) const override;

  int condition = QuantizedPorts::kNone;
};

GOLDREF_NODE(QLinearAddNode, QLinearElementwiseNode);
GOLDREF_NODE(QLinearMulNode, QLinearElementwiseNode);
GOLDREF_NODE(QLinearSigmoidNode, QLinearElementwiseNode);
GOLDREF_NODE(QLinearWhereNode, QLinearElementwiseNode);

struct QLinearLeakyReluNode : QLinearElementwiseNode {
  [[nodiscard]] const NodeTable& table() const override;

  double alpha = 0;
};

struct QLinearConcatNode : QLinearNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  Index axis = 0;
};

struct QLinearSoftmaxNode : QLinearNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;
  [[nodiscard]] ErrorBound errorBound(const Evaluation& e) const override;

  Index axis = -1;
  bool spansLaterAxes = false;
};

struct QLinearAveragePoolNode : QLinearNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  AveragePoolNode pool;
};

struct QLinearGlobalAveragePoolNode : QLinearNode {
  void checkTensorAttributes(Validation& v) const override;
  [[nodiscard]] const NodeTable& table() const override;

  ChannelAxis layout = ChannelAxis::First;
};

}  // namespace goldref
