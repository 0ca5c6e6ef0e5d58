// Elementwise operators and data movement between 8-bit codes. The real result is divided by the output's scale last.
// It is exact at a high enough precision, or else the irrational sigmoid of a number other than 0, so the last tier
// ends.
#include <cmath>
#include <numeric>

#include "numeric/convert.h"
#include "numeric/simd/integer_kernels.h"
#include "ops/elementwise/rounded.h"
#include "ops/movement/nodes.h"
#include "ops/quantize/parameters.h"
#include "ops/sequence/parts.h"

namespace goldref {
namespace {

using ByteTable = std::array<std::uint8_t, 256>;

constexpr ByteTable kEveryByte = [] {
  ByteTable bytes{};
  std::ranges::iota(bytes, 0);
  return bytes;
}();

template <Reals R>
R dequantized(const Source& codes, Range range, const Quantization& quantization) {
  return (R::load(codes, range) - quantization.zeroPoint) * quantization.scale;
}

Tensor lookUp(const Workers& workers, const ByteTable& table, const Tensor& x) {
  if (table == kEveryByte) return x;
  Tensor y(x.dtype(), x.shape());
  forEachPart(workers, x, y, 1, [&](const Source& in, const Sink& out) {
    const auto* const codes = &in.at<std::uint8_t>(0);
    std::transform(codes, codes + out.count, &out.at<std::uint8_t>(0), [&](std::uint8_t code) { return table[code]; });
  });
  return y;
}

// Maps each operand to the output's codes by a table of `function`. Then arrange(operands) makes the output, and only
// moves elements.
template <class Function>
void mapCodes(const QLinearNode& node, Operands& io, const Function& function,
              FunctionRef<Tensor(std::span<const Tensor>)> arrange) {
  const Quantization y = quantizationOf(io, node.y);
  std::vector<Tensor> mapped;
  std::vector<ByteTable> isNan;
  bool anyIsNan = false;
  for (const QuantizedPorts& operand : node.operands) {
    const Tensor& x = io.input(operand.codes);
    const Quantization ofX = quantizationOf(io, operand);
    std::array<float, kEveryByte.size()> wholes;
    roundToWholes(wholes, [&]<class R>() {
      return
          [&](Range range) { return function(dequantized<R>({x.dtype(), kEveryByte.data()}, range, ofX)) / y.scale; };
    });
    ByteTable table;
    QuantizedOutput codes({x.dtype(), table.data(), std::ssize(table)});
    codes.storeIntegers(0, wholes, y.zeroPoint);
    mapped.push_back(lookUp(io.workers(), table, x));
    anyIsNan = anyIsNan || codes.firstUndefined();
    std::ranges::transform(wholes, isNan.emplace_back().begin(), [](float whole) { return std::isnan(whole); });
  }
  io.setOutput(0, arrange(mapped));
  if (!anyIsNan) return;

  for (std::size_t i = 0; i < mapped.size(); ++i)
    mapped[i] = lookUp(io.workers(), isNan[i], io.input(node.operands[i].codes));
  const Tensor marks = arrange(mapped);
  const std::span flags = marks.elements<std::uint8_t>();
  if (const auto first = std::ranges::find(flags, 1); first != flags.end()) reportUndefined(io, first - flags.begin());
}

template <class Function>
void mapCodes(const QLinearNode& node, Operands& io, const Function& function) {
  mapCodes(node, io, function, [](std::span<const Tensor> mapped) { return mapped.front(); });
}

void moveCodes(const QLinearNode& node, Operands& io, FunctionRef<Tensor(std::span<const Tensor>)> arrange) {
  mapCodes(node, io, std::identity(), arrange);
}

// With such factors, a sum or a product of codes fits a float32. Its many ties then need no second look. A quotient of
// scales that is no power of two is at least 2^-48 of its size away from one, so its double is none either.
bool isSmallPowerOfTwo(double factor) {
  int exponent = 0;
  return std::abs(std::frexp(factor, &exponent)) == 0.5 && std::abs(exponent) < 8;
}

simd::CodePair estimatorOf(const Quantization& a, const Quantization& b, const Quantization& y, bool multiplies) {
  const double ofA = a.scale / y.scale;
  const double ofB = b.scale / y.scale;
  const double ofProduct = a.scale * b.scale / y.scale;
  return {.aZeroPoint = static_cast<float>(a.zeroPoint),
          .bZeroPoint = static_cast<float>(b.zeroPoint),
          .aFactor = multiplies ? 0 : simd::estimateOf(ofA),
          .bFactor = multiplies ? 0 : simd::estimateOf(ofB),
          .productFactor = multiplies ? simd::estimateOf(ofProduct) : 0,
          .zeroPoint = static_cast<float>(y.zeroPoint),
          .isExact = multiplies ? isSmallPowerOfTwo(ofProduct) : isSmallPowerOfTwo(ofA) && isSmallPowerOfTwo(ofB)};
}

void combineCodes(const QLinearNode& node, Operands& io, bool multiplies) {
  const Quantization a = quantizationOf(io, node.operands[0]);
  const Quantization b = quantizationOf(io, node.operands[1]);
  const Quantization y = quantizationOf(io, node.y);
  const simd::CodePair how = estimatorOf(a, b, y, multiplies);
  const simd::CodeKernels& kernels = simd::codeKernels();
  const Sink whole = Sink::of(io.output(0));
  QuantizedOutput output(whole);
  const std::array inputs{io.input(node.operands[0].codes), io.input(node.operands[1].codes)};
  forEachBroadcastRun(io.workers(), inputs, io.output(0), 0.5, [&](Sources in, const Sink& out) {
    const Index first = &out.at<std::uint8_t>(0) - &whole.at<std::uint8_t>(0);
    std::array<std::array<std::uint8_t, kChunk>, 2> repeated;
    for (const int i : {0, 1}) repeated[i].fill(in[i].at<std::uint8_t>(0));
    for (const Range chunk : chunksOf({0, out.count}, kChunk)) {
      const auto codesOf = [&](int i) { return in[i].isUniform() ? repeated[i].data() : in[i].addressOf(chunk.begin); };
      std::array<Index, kChunk> undecided;
      const Index count = kernels.combineCodes(codesOf(0), codesOf(1), how, out.part(chunk), undecided.data());
      output.roundListed(first + chunk.begin, std::span(undecided).first(count), y.zeroPoint, [&]<class R>() {
        return [&](Range range) {
          const R left = dequantized<R>({out.dtype, codesOf(0), 1, undecided.data()}, range, a);
          const R right = dequantized<R>({out.dtype, codesOf(1), 1, undecided.data()}, range, b);
          return (multiplies ? left * right : left + right) / y.scale;
        };
      });
    }
  });
  reportUndefined(io, output.firstUndefined());
}

void sigmoid(const QLinearNode& node, Operands& io) {
  mapCodes(node, io, []<class R>(const R& x) { return Sigmoid<R>()(x); });
}

void leakyRelu(const QLinearLeakyReluNode& node, Operands& io) {
  // Adding +0 keeps -0 off the negative branch.
  mapCodes(node, io, [&]<class R>(const R& x) { return ifNegative(x + 0, x * node.alpha, x); });
}

void where(const QLinearWhereNode& node, Operands& io) {
  moveCodes(node, io, [&](std::span<const Tensor> choices) {
    Tensor y(choices[0].dtype(), io.outputShape(0));
    forEachBroadcastRun(io.workers(), std::array{io.input(node.condition), choices[0], choices[1]}, y, 2,
                        [](Sources in, const Sink& out) {
                          for (Index i = 0; i < out.count; ++i)
                            out.at<std::uint8_t>(i) = in[in[0].at<bool>(i) ? 1 : 2].at<std::uint8_t>(i);
                        });
    return y;
  });
}

void concat(const QLinearConcatNode& node, Operands& io) {
  moveCodes(node, io, [&](std::span<const Tensor> parts) {
    return concatenated(io.workers(), std::vector<Value>(parts.begin(), parts.end()),
                        wrapAxis(node.axis, parts[0].rank()));
  });
}

void add(const QLinearNode& node, Operands& io) { combineCodes(node, io, false); }
void multiply(const QLinearNode& node, Operands& io) { combineCodes(node, io, true); }

}  // namespace

void QLinearElementwiseNode::checkTensorAttributes(Validation& v) const {
  requirePerTensor(v, *this);
  std::optional<Dims> shape = v.hasInput(condition) ? v.input(condition).shape : Dims();
  for (const QuantizedPorts& operand : operands) {
    const TensorInfo& x = v.input(operand.codes);
    shape = shape && x.hasRank() ? std::optional(broadcast(*shape, x.dims())) : std::nullopt;
  }
  v.setOutput(0, v.input(keyInput()).dtype, shape);
}

// The operands share one list of inputs with their scales, so the schema cannot tell their types apart.
void QLinearConcatNode::checkTensorAttributes(Validation& v) const {
  const DType codes = v.input(y.zeroPoint).dtype;
  for (const QuantizedPorts& operand : operands) {
    for (const int port : {operand.codes, operand.scale, operand.zeroPoint}) {
      const DType actual = v.input(port).dtype;
      const DType expected = port == operand.scale ? DType::Float32 : codes;
      require(actual == expected || actual == DType::Undefined || expected == DType::Undefined, "type.mismatch",
              "input {} is {}, but must be {}", port, actual, expected);
    }
  }
  ConcatNode plain;
  plain.axis = axis;
  checkAsPlain(v, *this, plain);
}

GOLDREF_QLINEAR(QLinearAddNode, add)
GOLDREF_QLINEAR(QLinearMulNode, multiply)
GOLDREF_QLINEAR(QLinearSigmoidNode, sigmoid)
GOLDREF_QLINEAR(QLinearLeakyReluNode, leakyRelu)
GOLDREF_QLINEAR(QLinearWhereNode, where)
GOLDREF_QLINEAR(QLinearConcatNode, concat)

}  // namespace goldref
