#include "ops/quantize/parameters.h"

#include "numeric/convert.h"

namespace goldref {

void forEachParameter(const Validation& v, const QuantizedPorts& ports, std::string_view owner,
                      FunctionRef<void(const TensorInfo&, std::string_view)> check) {
  for (const auto& [port, role] : {std::pair(ports.scale, "scale"), {ports.zeroPoint, "zero_point"}}) {
    if (v.hasInput(port) && v.input(port).hasRank()) check(v.input(port), fmt::format("{}_{}", owner, role));
  }
}

void requirePerTensor(const Validation& v, const QuantizedPorts& ports, std::string_view owner) {
  forEachParameter(v, ports, owner, [](const TensorInfo& info, std::string_view name) { requireScalar(info, name); });
}

void requireMatchingParameters(const Validation& v, const QuantizedPorts& ports, std::string_view owner) {
  if (!v.hasInput(ports.scale) || !v.hasInput(ports.zeroPoint)) return;
  const TensorInfo& scale = v.input(ports.scale);
  const TensorInfo& zeroPoint = v.input(ports.zeroPoint);
  if (!scale.hasRank() || !zeroPoint.hasRank()) return;
  require(scale.mayHaveShape(zeroPoint.dims()) || (mayBeScalar(scale.dims()) && mayBeScalar(zeroPoint.dims())),
          "quantize.zero-point", "the zero point of {} has shape {}, but its scale has shape {}", owner,
          zeroPoint.shapeText(), scale.shapeText());
}

void requirePerTensor(const Validation& v, const QLinearNode& node) {
  for (const QuantizedPorts& operand : node.operands)
    requirePerTensor(v, operand, fmt::format("input{}", operand.codes));
  requirePerTensor(v, node.y, "y");
}

void checkAsPlain(Validation& v, const QLinearNode& node, const GraphNode& plain) {
  requirePerTensor(v, node);
  std::vector<const TensorInfo*> inputs;
  for (const QuantizedPorts& operand : node.operands) inputs.push_back(&v.input(operand.codes));
  Validation inner(inputs, {true}, v.symbols());
  plain.checkTensorAttributes(inner);
  v.setOutput(0, inner.takeOutputs().front());
}

Quantization quantizationOf(const Operands& io, const QuantizedPorts& ports) {
  const auto read = [&](int port, double absent) {
    return io.hasInput(port) ? widened(Source::of(io.input(port)), 0) : absent;
  };
  return {read(ports.scale, 1), read(ports.zeroPoint, 0)};
}

void reportUndefined(Operands& io, std::optional<Index> element) {
  if (!element) return;
  const Tensor& y = io.output(0);
  io.reportUnpredictable("quantize.nan", fmt::format("element {} is NaN, which has no value in {}, and is set to {}",
                                                     *element, y.dtype(), widened(Source::of(y), *element)));
}

}  // namespace goldref
