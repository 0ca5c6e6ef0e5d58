#include "load/onnx/lowerings.h"
#include "ops/quantize/nodes.h"

namespace goldref {
namespace {

constexpr int kNone = QuantizedPorts::kNone;

// The attributes that a quantized operator shares with a plain one.
template <class Node>
Node readAs(NodeReader& r, std::string_view op) {
  return static_cast<const Node&>(*findLowering(kOnnxDomain, op)->lower(r));
}

// Codes, scale and zero point in a row.
constexpr QuantizedPorts operandAt(int first) { return {first, first + 1, first + 2}; }
constexpr QuantizedPorts outputAt(int scale) { return {kNone, scale, scale + 1}; }

std::optional<DType> readType(NodeReader& r, const std::string& name) {
  const Index code = r.integer(name).value_or(0);
  return code == 0 ? std::nullopt : std::optional(dtypeOfOnnx(code, fmt::format("attribute '{}'", name)));
}

ChannelAxis readLayout(NodeReader& r) { return r.flag("channels_last") ? ChannelAxis::Last : ChannelAxis::First; }

void readDequantize(NodeReader& r, LinearQuantizerNode& node) {
  node.axis = r.integer("axis");
  node.blockSize = r.integer("block_size").value_or(0);
  node.outputType = readType(r, "output_dtype");
}

void readQuantize(NodeReader& r, QuantizeNode& node) {
  readDequantize(r, node);
  node.precision = readType(r, "precision");
  node.rounding = {.saturate = r.flag("saturate", true), .saturateInfinity = r.version() >= 24};
}

void readIntegerProduct(NodeReader& /*r*/, QuantizedProductNode& node) {
  node.a = {0, kNone, 2};
  node.b = {1, kNone, 3};
}

void readQLinearProduct(NodeReader& /*r*/, QuantizedProductNode& node) {
  node.a = operandAt(0);
  node.b = operandAt(3);
  node.y = outputAt(6);
  node.bias = 8;
}

template <auto ReadPorts>
void readConv(NodeReader& r, QuantizedConvNode& node) {
  ReadPorts(r, node);
  node.conv = readAs<ConvNode>(r, "Conv");
}

void readGemm(NodeReader& r, QGemmNode& node) {
  node.a = operandAt(0);
  node.b = operandAt(3);
  node.bias = 6;
  node.y = outputAt(7);
  node.gemm = readAs<GemmNode>(r, "Gemm");
}

void readDynamicMatMul(NodeReader& /*r*/, QuantizedProductNode& node) {
  node.a.codes = 0;
  node.b = operandAt(1);
  node.bias = 4;
}

void readMatMulToFloat(NodeReader& /*r*/, QuantizedProductNode& node) {
  node.a = {0, 2, 4};
  node.b = {1, 3, 5};
  node.bias = 6;
}

void readMatMulNBits(NodeReader& r, MatMulNBitsNode& node) {
  node.depth = r.integer("K").value_or(0);
  node.columns = r.integer("N").value_or(0);
  node.bits = r.integer("bits").value_or(4);
  node.blockSize = r.integer("block_size").value_or(0);
  r.ignore("accuracy_level");  // a least precision
  if (r.flag("weight_prepacked"))
    fail(Status::Unsupported, "support.feature", "goldref does not read weights that are packed for a GPU");
}

void readUnary(NodeReader& /*r*/, QLinearNode& node) {
  node.operands = {operandAt(0)};
  node.y = outputAt(3);
}

void readBinary(NodeReader& /*r*/, QLinearNode& node) {
  node.operands = {operandAt(0), operandAt(3)};
  node.y = outputAt(6);
}

void readLeakyRelu(NodeReader& r, QLinearLeakyReluNode& node) {
  readUnary(r, node);
  node.alpha = r.real("alpha").value_or(0.01F);
}

void readWhere(NodeReader& /*r*/, QLinearWhereNode& node) {
  node.condition = 0;
  node.operands = {operandAt(1), operandAt(4)};
  node.y = outputAt(7);
}

void readConcat(NodeReader& r, QLinearConcatNode& node) {
  readAxis(r, node);
  node.y = outputAt(0);
  for (int first = 2; first < r.inputCount(); first += 3) node.operands.push_back(operandAt(first));
}

void readSoftmax(NodeReader& r, QLinearSoftmaxNode& node) {
  readUnary(r, node);
  node.axis = r.integer("axis").value_or(-1);
  node.spansLaterAxes = r.integer("opset") < 13;
}

void readAveragePool(NodeReader& r, QLinearAveragePoolNode& node) {
  readUnary(r, node);
  node.pool = readAs<AveragePoolNode>(r, "AveragePool");
  node.pool.window.layout = readLayout(r);
}

void readGlobalAveragePool(NodeReader& r, QLinearGlobalAveragePoolNode& node) {
  readUnary(r, node);
  node.layout = readLayout(r);
}

}  // namespace

std::vector<Lowering> quantizeLowerings() {
  return {
      row<ConvIntegerNode, readConv<readIntegerProduct>>("ConvInteger"),
      row<DequantizeNode, readDequantize>("DequantizeLinear"),
      row<DynamicQuantizeNode>("DynamicQuantizeLinear"),
      row<MatMulIntegerNode, readIntegerProduct>("MatMulInteger"),
      row<QLinearConvNode, readConv<readQLinearProduct>>("QLinearConv"),
      row<QLinearMatMulNode, readQLinearProduct>("QLinearMatMul"),
      row<QuantizeNode, readQuantize>("QuantizeLinear"),

      row<DequantizeNode, readDequantize>("DequantizeLinear", kMicrosoftDomain),
      row<DynamicQuantizeMatMulNode, readDynamicMatMul>("DynamicQuantizeMatMul", kMicrosoftDomain),
      row<MatMulIntegerToFloatNode, readMatMulToFloat>("MatMulIntegerToFloat", kMicrosoftDomain),
      row<MatMulNBitsNode, readMatMulNBits>("MatMulNBits", kMicrosoftDomain),
      row<QGemmNode, readGemm>("QGemm", kMicrosoftDomain),
      row<QLinearAddNode, readBinary>("QLinearAdd", kMicrosoftDomain),
      row<QLinearAveragePoolNode, readAveragePool>("QLinearAveragePool", kMicrosoftDomain),
      row<QLinearConcatNode, readConcat>("QLinearConcat", kMicrosoftDomain),
      row<QLinearGlobalAveragePoolNode, readGlobalAveragePool>("QLinearGlobalAveragePool", kMicrosoftDomain),
      row<QLinearLeakyReluNode, readLeakyRelu>("QLinearLeakyRelu", kMicrosoftDomain),
      row<QLinearMulNode, readBinary>("QLinearMul", kMicrosoftDomain),
      row<QLinearSigmoidNode, readUnary>("QLinearSigmoid", kMicrosoftDomain),
      row<QLinearSoftmaxNode, readSoftmax>("QLinearSoftmax", kMicrosoftDomain),
      row<QLinearWhereNode, readWhere>("QLinearWhere", kMicrosoftDomain),
      row<QuantizeNode, readQuantize>("QuantizeLinear", kMicrosoftDomain),
  };
}

}  // namespace goldref
