#include "ops/quantize/accumulators.h"

#include "goldref/options.h"
#include "numeric/convert.h"
#include "numeric/quantized_datapath.h"
#include "ops/quantize/parameters.h"

namespace goldref {
namespace {

enum Output : std::uint8_t { kResult, kAccumulator, kRange, kMultiplier, kShift };

bool isFixedPoint(const Datapath& datapath) {
  return datapath.requantizer && datapath.requantizer->method == Requantizer::Method::FixedPoint;
}

void writeMultipliers(const QuantizedProductNode& node, Operands& io, double alpha, double outputScale) {
  const Tensor& ofA = io.input(node.a.scale);
  const Tensor& ofB = io.input(node.b.scale);
  const auto shifts = io.hasOutput(kShift) ? io.output(kShift).elements<std::int32_t>() : std::span<std::int32_t>();
  for (Index i = 0; i < io.output(kMultiplier).size(); ++i) {
    const Multiplier multiplier =
        multiplierOf(io.datapath().requantizer, alpha, widened(Source::of(ofA), i / ofB.size()),
                     widened(Source::of(ofB), i % ofB.size()), outputScale);
    convert({DType::Float64, &multiplier.factor}, Sink::of(io.output(kMultiplier)).part({i, 1}));
    if (!shifts.empty()) shifts[i] = multiplier.shift;
  }
}

Tensor stepThrough(Operands& io, const Product& product, const ProductQuantization& quantization) {
  const IntegerAccumulation how = io.datapath().integerSums.value_or(IntegerAccumulation());
  const IntegerSums sums = accumulateIntegers(io.workers(), product, quantization, how);
  if (sums.overflows > 0) {
    io.reportOverflow(
        "accumulator.overflow",
        fmt::format("{} of {} sums overflow {} bits, first that of element {}; {} bits would hold them all",
                    sums.overflows, product.out.count, how.bits, sums.firstOverflow, sums.bitsNeeded()));
  }
  if (io.hasOutput(kAccumulator)) {
    io.setOutput(kAccumulator, sums.totals.reshaped(io.outputShape(kAccumulator)));
    io.setOutput(kRange, listTensor({sums.lowest, sums.highest, sums.bitsNeeded()}));
  }
  return sums.totals;
}

}  // namespace

void exposeAccumulators(Site& site, Graph& graph) {
  const auto* const node = dynamic_cast<const QuantizedProductNode*>(site.node.get());
  if (node == nullptr || site.outputs.front().value == kLeftOut) return;
  const std::string name = graph.values[site.outputs.front().value].name;
  const auto add = [&](std::string_view suffix) {
    site.outputs.push_back({graph.addValue(name + std::string(suffix))});
  };
  add(kAccumulatorSuffix);
  add(kRangeSuffix);
  if (node->y.scale >= std::ssize(site.inputs) || site.inputs[node->y.scale].value == kLeftOut) return;
  add(kMultiplierSuffix);
  if (isFixedPoint(site.datapath)) add(kShiftSuffix);
}

void setProductOutputs(const QuantizedProductNode& node, Validation& v, DType dtype, const std::optional<Dims>& shape) {
  v.setOutput(kResult, dtype, shape);
  if (!v.hasOutput(kAccumulator)) return;
  const DTypeSet types{v.input(node.a.codes).dtype, v.input(node.b.codes).dtype, dtype};
  if ((types & kByteFloatTypes).members != 0)
    fail(Status::BadInput, "numerics.stage", "a product of 8-bit floats has no integer accumulators to show");
  v.setOutput(kAccumulator, accumulatorTypeOf(v.datapath.integerSums.value_or(IntegerAccumulation())), shape);
  v.setOutput(kRange, DType::Int64, Dims{3});
  if (!v.hasOutput(kMultiplier)) return;
  const auto sizeOf = [&](int port) { return v.input(port).hasRank() ? productOf(v.input(port).dims()) : Dim(); };
  const Dims pairs{sizeOf(node.a.scale) * sizeOf(node.b.scale)};
  v.setOutput(kMultiplier,
              isFixedPoint(v.datapath) ? DType::Int32
              : v.datapath.requantizer ? DType::Float32
                                       : DType::Float64,
              pairs);
  if (v.hasOutput(kShift)) v.setOutput(kShift, DType::Int32, pairs);
}

void evaluateProduct(const QuantizedProductNode& node, Operands& io, const Product& product,
                     const ProductQuantization& quantization) {
  const Datapath& datapath = io.datapath();
  const bool steps = datapath.integerSums || io.hasOutput(kAccumulator);
  if (!steps && !datapath.requantizer)
    return reportUndefined(io, multiplyQuantized(io.workers(), product, quantization));
  const Tensor totals =
      steps ? stepThrough(io, product, quantization) : wrappedSums(io.workers(), product, quantization);
  reportUndefined(io, finishSums(io.workers(), product, quantization, totals, datapath.requantizer));
  if (io.hasOutput(kMultiplier)) writeMultipliers(node, io, product.alpha, quantization.out.scale);
}

}  // namespace goldref
