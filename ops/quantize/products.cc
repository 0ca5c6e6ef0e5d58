// Convolutions and matrix products of quantized tensors.
#include "ops/linear/products.h"

#include "numeric/convert.h"
#include "numeric/quantized_product.h"
#include "ops/quantize/accumulators.h"
#include "ops/quantize/linear.h"
#include "ops/quantize/parameters.h"
#include "ops/window/conv.h"

namespace goldref {
namespace {

constexpr DTypeSet kFloat8Types = DTypeSet::range(DType::Float8E4M3FN, DType::Float8E5M2FNUZ);

// Which of a matrix's axes is summed over, counted from the end.
enum DepthAxis : std::uint8_t { kDepthOfA = 1, kDepthOfB = 2 };

const TensorInfo* biasOf(const QuantizedProductNode& node, const Validation& v) {
  return v.hasInput(node.bias) ? &v.input(node.bias) : nullptr;
}

const Tensor* biasOf(const QuantizedProductNode& node, const Operands& io) {
  return io.hasInput(node.bias) ? &io.input(node.bias) : nullptr;
}

DType checkedOutputType(const QuantizedProductNode& node, const Validation& v) {
  requirePerTensor(v, node.y, "y");
  require(v.hasInput(node.y.scale) == v.hasInput(node.y.zeroPoint), "quantize.zero-point",
          "the output needs both a scale and a zero point, or neither");
  if (v.hasInput(node.y.zeroPoint)) return v.input(node.y.zeroPoint).dtype;
  return v.hasInput(node.b.scale) ? v.input(node.b.scale).dtype : DType::Int32;
}

void requirePerLine(const TensorInfo& parameter, std::string_view name, Dim lines) {
  require(mayBeScalar(parameter.dims()) || parameter.mayHaveShape({lines}), "quantize.scale",
          "{} has shape {}, but must be a scalar or a vector of {}", name, parameter.shapeText(), lines.text());
}

void requirePerLine(const Validation& v, const QuantizedPorts& ports, std::string_view owner, Dim lines) {
  forEachParameter(v, ports, owner,
                   [&](const TensorInfo& parameter, std::string_view name) { requirePerLine(parameter, name, lines); });
}

// A parameter is a scalar, or a vector with an element per line, or has the operand's shape but for the depth.
void checkMatMulParameters(const Validation& v, const QuantizedPorts& ports, std::string_view owner, DepthAxis depth) {
  const TensorInfo& codes = v.input(ports.codes);
  if (!codes.hasRank()) return;
  Dims lines = codes.rank() < 2 ? Dims{1, 1} : codes.dims();
  lines[lines.size() - depth] = 1;
  forEachParameter(v, ports, owner, [&](const TensorInfo& parameter, std::string_view name) {
    if (parameter.rank() > 1) return requireBroadcastsTo(parameter, name, lines);
    requirePerLine(parameter, name, productOf(std::span(lines).last(2)));
  });
}

// `arrange` gives a parameter's elements in the order of the lines.
LineQuantization linesOf(const Operands& io, const QuantizedPorts& ports, FunctionRef<Tensor(const Tensor&)> arrange) {
  LineQuantization lines;
  for (const auto& [port, list] : {std::pair(ports.scale, &lines.scales), {ports.zeroPoint, &lines.zeroPoints}}) {
    if (!io.hasInput(port)) continue;
    const Tensor parameter = arrange(io.input(port));
    std::vector<double>& values = list->values;
    values.resize(parameter.size());
    widen(Source::of(parameter), parameter.size(), values.data());
  }
  // Symmetric weights list a zero for every line, and one zero point takes less work.
  std::vector<double>& zeroPoints = lines.zeroPoints.values;
  if (std::ranges::adjacent_find(zeroPoints, std::not_equal_to()) == zeroPoints.end()) zeroPoints.resize(1);
  return lines;
}

ProductQuantization quantizationOf(const QuantizedProductNode& node, const Operands& io) {
  const auto asListed = [](const Tensor& parameter) { return parameter; };
  return {linesOf(io, node.a, asListed), linesOf(io, node.b, asListed), quantizationOf(io, node.y)};
}

void convolve(const QuantizedConvNode& node, Operands& io) {
  ProductQuantization quantization = quantizationOf(node, io);
  const ConvOperands operands{io.input(node.a.codes), io.input(node.b.codes), biasOf(node, io),
                              quantization.a.zeroPoints[0], io.output(0)};
  if (weightsAreRows(node.conv)) std::swap(quantization.a, quantization.b);
  withConvProduct(io.workers(), node.conv, operands,
                  [&](const Product& product) { evaluateProduct(node, io, product, quantization); });
}

// `ofA` stands in for a's own parameters.
void matMulOf(const QuantizedMatMulNode& node, Operands& io, const Tensor& a, std::optional<Quantization> ofA) {
  const Tensor& b = io.input(node.b.codes);
  Product product = matMulProduct(a, b, io.output(0));
  if (const Tensor* const bias = biasOf(node, io))
    product.c = {Source::of(*bias), {product.a.rows.size(), 0}, {product.b.columns.size(), 1}};

  const auto lines = [&](const QuantizedPorts& ports, const Tensor& codes, DepthAxis depth) {
    return linesOf(io, ports, [&](const Tensor& parameter) {
      if (parameter.rank() < 2 || parameter.size() == 1) return parameter;
      Shape shape(io.outputShape(0).begin(), io.outputShape(0).end() - (a.rank() > 1 ? 1 : 0) - (b.rank() > 1 ? 1 : 0));
      shape.insert(shape.end(), codes.shape().end() - 2, codes.shape().end());
      shape[shape.size() - depth] = 1;
      return broadcastTo(io.workers(), parameter, shape);
    });
  };
  const ProductQuantization quantization{
      ofA ? LineQuantization{{{ofA->scale}}, {{ofA->zeroPoint}}} : lines(node.a, a, kDepthOfA),
      lines(node.b, b, kDepthOfB), quantizationOf(io, node.y)};
  evaluateProduct(node, io, product, quantization);
}

void matMul(const QuantizedMatMulNode& node, Operands& io) { matMulOf(node, io, io.input(node.a.codes), std::nullopt); }

// A NaN quotient gives the zero point. The scale is then 0, infinity or NaN, which the output shows.
void dynamicMatMul(const QuantizedMatMulNode& node, Operands& io) {
  const Tensor& a = io.input(node.a.codes);
  Tensor codes(DType::UInt8, a.shape());
  QuantizedOutput quantized(Sink::of(codes));
  matMulOf(node, io, codes, quantizeDynamically(io.workers(), a, quantized));
}

void multiplyGemm(const QGemmNode& node, Operands& io) {
  const Product product =
      gemmProduct(node.gemm, io.input(node.a.codes), io.input(node.b.codes), biasOf(node, io), io.output(0));
  evaluateProduct(node, io, product, quantizationOf(node, io));
}

}  // namespace

void QuantizedConvNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& w = v.input(b.codes);
  const std::optional<Dims> shape = checkedConvShape(conv, v.input(a.codes), w, biasOf(*this, v));
  requirePerTensor(v, a, "x");
  requirePerLine(v, b, "w", w.hasRank() ? w[0] : Dim());
  requireMatchingParameters(v, b, "w");
  setProductOutputs(*this, v, checkedOutputType(*this, v), shape);
}

void QuantizedMatMulNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& right = v.input(b.codes);
  const std::optional<Dims> shape = checkedMatMulShape(v.input(a.codes), right);
  checkMatMulParameters(v, a, "a", kDepthOfA);
  checkMatMulParameters(v, b, "b", kDepthOfB);
  if (v.hasInput(y.scale)) {
    requireMatchingParameters(v, a, "a");
    requireMatchingParameters(v, b, "b");
  }
  if (v.hasInput(bias) && right.hasRank()) {
    const Dim columns = right.rank() < 2 ? 1 : right.dims().back();
    require(v.input(bias).mayHaveShape({columns}), "matmul.bias", "the bias has shape {}, but B has {} columns",
            v.input(bias).shapeText(), columns.text());
  }
  setProductOutputs(*this, v, checkedOutputType(*this, v), shape);
}

// Its description has a vector serve the columns of A, which integer sums cannot do.
void MatMulIntegerToFloatNode::checkTensorAttributes(Validation& v) const {
  forEachParameter(v, a, "a", [](const TensorInfo& parameter, std::string_view name) {
    if (parameter.rank() == 1 && !mayBeScalar(parameter.dims()))
      fail(Status::Unsupported, "support.feature", "{} has shape {}, one per column of A", name, parameter.shapeText());
  });
  QuantizedMatMulNode::checkTensorAttributes(v);
}

void QGemmNode::checkTensorAttributes(Validation& v) const {
  const Dims shape = *checkedGemmShape(gemm, v.input(a.codes), v.input(b.codes), biasOf(*this, v));
  requirePerTensor(v, a, "a");
  requirePerLine(v, b, "b", shape[1]);
  setProductOutputs(*this, v, checkedOutputType(*this, v), shape);
}

GOLDREF_INSTANTIATE(ConvIntegerNode, EvaluatedBy<ConvIntegerNode, convolve>::Op, Exact, AnyRank, kByteCodeTypes)
GOLDREF_INSTANTIATE(QLinearConvNode, EvaluatedBy<QLinearConvNode, convolve>::Op, RoundedOnce, AnyRank, kByteCodeTypes)
GOLDREF_INSTANTIATE(MatMulIntegerNode, EvaluatedBy<MatMulIntegerNode, matMul>::Op, Exact, AnyRank, kByteCodeTypes)
GOLDREF_INSTANTIATE(QLinearMatMulNode, EvaluatedBy<QLinearMatMulNode, matMul>::Op, RoundedOnce, AnyRank,
                    kByteCodeTypes | kFloat8Types)
GOLDREF_INSTANTIATE(MatMulIntegerToFloatNode, EvaluatedBy<MatMulIntegerToFloatNode, matMul>::Op, RoundedOnce, AnyRank,
                    kByteCodeTypes)
GOLDREF_INSTANTIATE(DynamicQuantizeMatMulNode, EvaluatedBy<DynamicQuantizeMatMulNode, dynamicMatMul>::Op, Stepped,
                    AnyRank, DTypeSet{DType::Float32})
GOLDREF_INSTANTIATE(QGemmNode, EvaluatedBy<QGemmNode, multiplyGemm>::Op, RoundedOnce, Ranks<2>, kByteCodeTypes)

}  // namespace goldref
