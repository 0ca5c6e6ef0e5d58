#include "verif/diff/coding.h"

#include <algorithm>

#include "core/fail.h"
#include "core/strided.h"
#include "io/hash.h"
#include "ops/boundary/nodes.h"
#include "ops/cast/nodes.h"
#include "ops/elementwise/nodes.h"
#include "ops/quantize/nodes.h"

namespace goldref {
namespace {

constexpr int kLongestLookAhead = 16;

template <class Node>
const Node* as(const Site& site) {
  return dynamic_cast<const Node*>(site.node.get());
}

ValueId inputAt(const Site& site, int port) {
  return port < std::ssize(site.inputs) ? site.inputs[port].value : kLeftOut;
}

Value valueOf(const Replay& replay, ValueId id, const Values& values) {
  if (const auto found = values.find(id); found != values.end()) return found->second;
  return id != kLeftOut && replay.isKnown(id) ? replay.known(id) : Value();
}

std::optional<Coding> codingFrom(const Replay& replay, const Values& values, ValueId scale, ValueId zeroPoint,
                                 std::optional<Index> axis = std::nullopt, Index blockSize = 0) {
  const Value scales = valueOf(replay, scale, values);
  if (scales.isNone()) return std::nullopt;
  Coding coding{inType(scales.tensor(), DType::Float32, replay.workers()), valueOf(replay, zeroPoint, values), axis,
                blockSize};
  const auto hasShape = [&](const Value& value) {
    return value.isNone() || value.tensor().size() == coding.scale.size();
  };
  if (!hasShape(coding.zeroPoint) && coding.zeroPoint.tensor().size() == 1)
    coding.zeroPoint = broadcastTo(replay.workers(), coding.zeroPoint.tensor().reshaped({}), coding.scale.shape());
  if (!hasShape(coding.zeroPoint) || (zeroPoint != kLeftOut && coding.zeroPoint.isNone())) return std::nullopt;
  if (coding.scale.size() == 1) {
    const Value zero = coding.zeroPoint.isNone() ? Value() : coding.zeroPoint.tensor().reshaped({});
    return Coding{coding.scale.reshaped({}), zero};
  }
  if (!coding.zeroPoint.isNone()) coding.zeroPoint = coding.zeroPoint.tensor().reshaped(coding.scale.shape());
  return axis && (blockSize > 0 || coding.scale.rank() == 1) ? std::optional(coding) : std::nullopt;
}

std::optional<Coding> codingAt(const Replay& replay, const Values& values, const Site& site,
                               const QuantizedPorts& ports, std::optional<Index> axis = std::nullopt) {
  return codingFrom(replay, values, inputAt(site, ports.scale), inputAt(site, ports.zeroPoint), axis);
}

std::optional<Coding> codingOfQuantizer(const Replay& replay, const Values& values, const Site& site) {
  const auto& node = *as<LinearQuantizerNode>(site);
  return codingFrom(replay, values, inputAt(site, 1), inputAt(site, 2), node.axis, node.blockSize);
}

// Dynamic quantization scales integer sums afterwards: Mul(Cast(sums), Mul(the input's scale, the weights' scale)).
ValueId scaleAfterSums(const Replay& replay, const Site& site) {
  ValueId id = site.outputs[0].value;
  for (int step = 0; step < 3 && id != kLeftOut && !replay.consumersOf(id).empty(); ++step) {
    const Site& next = *replay.consumersOf(id).front();
    if (as<MulNode>(next) != nullptr) {
      const Site* const scales = replay.producerOf(inputAt(next, inputAt(next, 0) == id ? 1 : 0));
      if (scales == nullptr || as<MulNode>(*scales) == nullptr) break;
      return inputAt(*scales, replay.isConstant(inputAt(*scales, 0)) ? 0 : 1);
    }
    id = next.outputs[0].value;
  }
  return kLeftOut;
}

std::optional<Coding> codingOfProduct(const Replay& replay, const Values& values, const Site& site, int port) {
  const auto& node = *as<QuantizedProductNode>(site);
  if (port == node.a.codes) return codingAt(replay, values, site, node.a);
  const auto* const gemm = as<QGemmNode>(site);
  const Index axis = as<QuantizedConvNode>(site) != nullptr || (gemm != nullptr && gemm->gemm.transposeB) ? 0 : -1;
  const ValueId scale =
      node.b.scale == QuantizedPorts::kNone ? scaleAfterSums(replay, site) : inputAt(site, node.b.scale);
  std::optional<Coding> weights = codingFrom(replay, values, scale, inputAt(site, node.b.zeroPoint), axis);
  if (port == node.b.codes) return weights;
  const std::optional<Coding> input = codingAt(replay, values, site, node.a);
  if (port != node.bias || !weights || !input) return std::nullopt;
  // The bias is in units of the accumulator.
  const Tensor unit = evaluateAlone(MulNode(), {input->scale, weights->scale}, replay.workers());
  const std::optional<Shape> shape = replay.info(inputAt(site, port)).knownShape();
  if (unit.size() > 1 && (!shape || shape->empty() || shape->back() != unit.size())) return std::nullopt;
  return Coding{unit, {}, unit.size() > 1 ? std::optional<Index>(-1) : std::nullopt};
}

// Pools and data movement leave a code its meaning.
bool movesCodes(const Replay& replay, const Site& site) {
  return isExact(site) && as<QuantizedProductNode>(site) == nullptr && inputAt(site, 0) != kLeftOut &&
         site.outputs[0].value != kLeftOut &&
         replay.info(site.outputs[0].value).dtype == replay.info(inputAt(site, 0)).dtype;
}

bool mayBeCodes(DType dtype) {
  return dtype == DType::Int32 ||
         (kRealTypes.contains(dtype) && dtype != DType::Bool && !kFloatTypes.contains(dtype) && bytesOf(dtype) <= 2);
}

std::optional<Coding> codingMadeBy(const Replay& replay, const Site& site, const Values& values) {
  if (as<QuantizeNode>(site) != nullptr) return codingOfQuantizer(replay, values, site);
  if (const auto* const node = as<QuantizedProductNode>(site)) return codingAt(replay, values, site, node->y);
  if (const auto* const node = as<QLinearNode>(site)) return codingAt(replay, values, site, node->y);
  if (as<DynamicQuantizeNode>(site) != nullptr && site.outputs.size() == 3)
    return codingFrom(replay, values, site.outputs[1].value, site.outputs[2].value);
  return std::nullopt;
}

Tensor filled(DType dtype, const Shape& shape, double number) {
  Tensor tensor(dtype, shape);
  setAll(number, Sink::of(tensor));
  return tensor;
}

}  // namespace

Tensor Coding::decode(const Tensor& codes, const Workers& workers) const {
  DequantizeNode node;
  node.axis = axis;
  node.blockSize = blockSize;
  return evaluateAlone(node, {codes, scale, zeroPoint}, workers);
}

Tensor Coding::encode(const Tensor& numbers, DType codes, const Workers& workers) const {
  QuantizeNode node;
  node.axis = axis;
  node.blockSize = blockSize;
  node.outputType = codes;
  return evaluateAlone(node, {inType(numbers, DType::Float32, workers), scale, zeroPoint}, workers);
}

std::string Coding::text() const {
  if (scale.size() != 1) return fmt::format("{} scales along axis {}", scale.size(), axis.value_or(0));
  return fmt::format("scale {} and zero point {:.0f}", scale.elements<float>()[0],
                     zeroPoint.isNone() ? 0 : widened(Source::of(zeroPoint.tensor()), 0));
}

bool Coding::operator==(const Coding& other) const {
  const auto zeroOf = [](const Coding& coding, Index i) {
    return coding.zeroPoint.isNone() ? 0 : widened(Source::of(coding.zeroPoint.tensor()), i);
  };
  if (bytesIn(scale) != bytesIn(other.scale) || axis != other.axis || blockSize != other.blockSize) return false;
  for (Index i = 0; i < scale.size(); ++i) {
    if (zeroOf(*this, i) != zeroOf(other, i)) return false;
  }
  return true;
}

std::optional<Coding> codingReadBy(const Replay& replay, const Site& site, int port, const Values& values) {
  if (inputAt(site, port) == kLeftOut || !mayBeCodes(replay.info(inputAt(site, port)).dtype)) return std::nullopt;
  if (as<DequantizeNode>(site) != nullptr && port == 0) return codingOfQuantizer(replay, values, site);
  if (as<QuantizedProductNode>(site) != nullptr) return codingOfProduct(replay, values, site, port);
  if (const auto* const node = as<QLinearNode>(site)) {
    const auto operand = std::ranges::find(node->operands, port, &QuantizedPorts::codes);
    if (operand != node->operands.end()) return codingAt(replay, values, site, *operand);
  }
  return std::nullopt;
}

const Site* coderOf(const Replay& replay, ValueId id) {
  const Site* site = replay.producerOf(id);
  while (site != nullptr && movesCodes(replay, *site)) site = replay.producerOf(id = inputAt(*site, 0));
  const bool codes = site != nullptr && site->outputs[0].value == id &&
                     (as<QuantizeNode>(*site) != nullptr || as<DynamicQuantizeNode>(*site) != nullptr ||
                      as<QuantizedProductNode>(*site) != nullptr || as<QLinearNode>(*site) != nullptr);
  return codes ? site : nullptr;
}

std::pair<const Site*, int> firstReaderOf(const Replay& replay, ValueId id) {
  for (int step = 0; step < kLongestLookAhead && !replay.consumersOf(id).empty(); ++step) {
    const Site& reader = *replay.consumersOf(id).front();
    const auto port = static_cast<int>(std::ranges::find(reader.inputs, id, &Port::value) - reader.inputs.begin());
    if (port != 0 || !movesCodes(replay, reader)) return {&reader, port};
    id = reader.outputs[0].value;
  }
  return {nullptr, 0};
}

// The codes of an input or a constant mean what their first reader takes them for.
std::optional<Coding> codingOf(const Replay& replay, ValueId id, const Values& values) {
  if (!mayBeCodes(replay.info(id).dtype)) return std::nullopt;
  const auto ifUnmoved = [](const std::optional<Coding>& coding, bool isMoved) {
    return coding && isMoved && coding->scale.size() > 1 ? std::nullopt : coding;
  };
  if (const Site* const coder = coderOf(replay, id))
    return ifUnmoved(codingMadeBy(replay, *coder, values), coder != replay.producerOf(id));
  const auto [reader, port] = firstReaderOf(replay, id);
  if (reader == nullptr) return std::nullopt;
  return ifUnmoved(codingReadBy(replay, *reader, port, values), reader->inputs[port].value != id);
}

Margin formatOfCodes(const Coding& coding, DType codes, const Shape& shape, const Workers& workers) {
  Margin format = Margin::inUnitsOf(codes);
  const double largest = std::exchange(format.largest, HUGE_VAL);
  format.epsilon *= 2;        // a scale shifts the binades
  format.relative = 0x1p-22;  // a decoded number is a rounded one
  const Shape each = coding.scale.size() == 1 ? Shape() : shape;
  Coding scalesAlone = coding;
  scalesAlone.zeroPoint = Value();
  format.step = scalesAlone.decode(filled(DType::Int8, each, 1), workers);
  if (each.empty()) {
    const Tensor low = coding.decode(filled(codes, each, -std::min(largest, 0x1p40)), workers);
    const Tensor high = coding.decode(filled(codes, each, std::min(largest, 0x1p40)), workers);
    format.range = coding.scale.elements<float>()[0] > 0 ? std::pair(low, high) : std::pair(high, low);
  }
  return format;
}

Reading readingOf(const Tensor& stored, const std::optional<Coding>& coding, const Workers& workers) {
  if (coding)
    return {coding->decode(stored, workers), formatOfCodes(*coding, stored.dtype(), stored.shape(), workers), coding};
  Reading reading{stored, Margin::inUnitsOf(stored.dtype())};
  if (reading.format.largest < 0x1p100) {
    reading.format.range = {scalarTensor(DType::Float32, -reading.format.largest),
                            scalarTensor(DType::Float32, reading.format.largest)};
  }
  return reading;
}

Tensor inType(const Tensor& tensor, DType dtype, const Workers& workers) {
  if (tensor.dtype() == dtype) return tensor;
  CastNode cast;
  cast.to = dtype;
  return evaluateAlone(cast, {tensor}, workers);
}

std::optional<ValueId> convertedValueOf(const Replay& replay, ValueId id) {
  const Site* const site = replay.producerOf(id);
  if (site == nullptr || site->inputs.empty()) return std::nullopt;
  const auto port = static_cast<int>(std::ranges::find(site->outputs, id, &Port::value) - site->outputs.begin());
  if (as<IdentityNode>(*site) != nullptr) return inputAt(*site, port);
  const ValueId input = inputAt(*site, 0);
  const bool isCast = as<CastNode>(*site) != nullptr && kAllFloatTypes.contains(replay.info(id).dtype) &&
                      kAllFloatTypes.contains(replay.info(input).dtype);
  const bool converts =
      isCast || as<LinearQuantizerNode>(*site) != nullptr || as<DynamicQuantizeNode>(*site) != nullptr;
  return converts && port == 0 ? std::optional(input) : std::nullopt;
}

ValueId unconverted(const Replay& replay, ValueId id) {
  while (const std::optional<ValueId> before = convertedValueOf(replay, id)) id = *before;
  return id;
}

}  // namespace goldref
