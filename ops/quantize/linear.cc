// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "ops/quantize/linear.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/simd/integer_kernels.h"
#include "ops/quantize/parameters.h"

namespace goldref {
namespace {

constexpr QuantizedPorts kPorts{0, 1, 2};
constexpr DTypeSet kUnquantizedTypes = {DType::Float16, DType::BFloat16, DType::Float32, DType::Int32};
constexpr DTypeSet kShortIntegerTypes =
    DTypeSet::range(DType::Int2, DType::Int16) | DTypeSet::range(DType::UInt2, DType::UInt16);
constexpr DTypeSet kCodeTypes =
    kShortIntegerTypes | DTypeSet{DType::Int32} | DTypeSet::range(DType::Float4E2M1, DType::Float8E5M2FNUZ);

using Buffer = std::array<double, kChunk>;  // of any type

// Which scale and zero point each element of x has.
class Granularity {
 public:
  Granularity(const LinearQuantizerNode& node, const Shape& x, const Tensor& scale) : blockSize_(node.blockSize) {
    if (scale.size() == 1 || !node.axis) return;
    const int axis = wrapAxis(*node.axis, static_cast<int>(x.size()));
    split_ = splitAround(x, axis, axis + 1);
    if (blockSize_ > 0) blocks_ = ceilDivide(split_.length, blockSize_);
  }

  // The parameters of a chunk of x, which are uniform or consecutive.
  [[nodiscard]] Source spread(const Tensor& parameters, Range chunk, Buffer& buffer) const {
    if (parameters.size() == 1) return Source::of(parameters, 0, 0);
    Stretch stretch = stretchAt(chunk.begin);
    if (stretch.count >= chunk.count) return Source::of(parameters, stretch.first, stretch.step);
    visitWidth(parameters.dtype(), [&]<class E>(std::type_identity<E>) {
      E* const spread = &Sink{parameters.dtype(), buffer.data()}.at<E>(0);
      for (Index done = 0; done < chunk.count; stretch = stretchAt(chunk.begin + done)) {
        const E* const from = &parameters.elements<E>()[stretch.first];
        const Index count = std::min(stretch.count, chunk.count - done);
        stretch.step == 0 ? std::fill_n(spread + done, count, *from) : std::copy_n(from, count, spread + done);
        done += count;
      }
    });
    return {parameters.dtype(), buffer.data()};
  }

 private:
  // The next `count` elements have the parameters from `first` on, `step` apart.
  struct Stretch {
    Index first;
    Index step;
    Index count;
  };

  [[nodiscard]] Stretch stretchAt(Index element) const {
    const auto [outer, length, inner] = split_;
    const Index slice = inner == 1 ? element : element / inner;
    const Index within = element - slice * inner;
    const Index along = slice % length;
    if (blockSize_ == 0) return inner == 1 ? Stretch{along, 1, length - along} : Stretch{along, 0, inner - within};
    const Index block = slice / length * blocks_ + along / blockSize_;
    if (inner > 1) return {block * inner + within, 1, inner - within};
    return {block, 0, std::min(blockSize_ - along % blockSize_, length - along)};
  }

  AxisSplit split_{1, 1, 1};
  Index blockSize_;
  Index blocks_ = 1;  // along the axis
};

void checkGranularity(const LinearQuantizerNode& node, const Validation& v, std::string_view owner) {
  require(node.blockSize >= 0, "quantize.block", "block_size {} is negative", node.blockSize);
  if (!node.axis) return requirePerTensor(v, kPorts, owner);
  requireMatchingParameters(v, kPorts, owner);
  const TensorInfo& x = v.input(0);
  forEachParameter(v, kPorts, owner, [&](const TensorInfo& parameter, std::string_view name) {
    if (mayBeScalar(parameter.dims())) return;
    require(node.blockSize > 0 || parameter.rank() == 1, "quantize.scale",
            "{} has shape {}, but without a block_size it must be a scalar or a vector", name, parameter.shapeText());
    if (!x.hasRank()) return;
    const int axis = checkedAxis(*node.axis, x.rank());
    if (node.blockSize == 0) {
      return require(parameter[0].mayBe(x[axis]), "quantize.scale", "{} has {} elements, but axis {} of x {} has {}",
                     name, parameter[0].text(), axis, x.shapeText(), x[axis].text());
    }
    Dims blocks = x.dims();
    if (x[axis].isKnown()) blocks[axis] = ceilDivide(*x[axis], node.blockSize);
    require(parameter.mayHaveShape(blocks), "quantize.block",
            "{} has shape {}, but x {} in blocks of {} along axis {} needs {}", name, parameter.shapeText(),
            x.shapeText(), node.blockSize, axis, toText(blocks));
  });
}

void forEachChunk(const Workers& workers, Index count, FunctionRef<void(Range)> body) {
  workers.share(count, 1, [&](Range part) {
    for (const Range chunk : chunksOf(part, kChunk)) body(chunk);
  });
}

void convertConsecutive(const Source& source, const Sink& out) {
  if (out.dtype == DType::Float32 && kShortIntegerTypes.contains(source.dtype))
    return simd::codeKernels().toSingles(source, out.count, static_cast<float*>(out.data));
  convert(source, out);
}

// Consecutive numbers, rounded into `dtype` unless they have it.
Source inType(DType dtype, const Source& source, Index count, Buffer& buffer) {
  if (source.dtype == dtype) return source;
  convertConsecutive(source, {dtype, buffer.data(), count});
  return {dtype, buffer.data()};
}

Tensor inType(DType dtype, const Tensor& tensor) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor converted(dtype, tensor.shape());
  convertConsecutive(Source::of(tensor), Sink::of(converted));
  return converted;
}

// The division is in the scales' type. The zero points are float32.
void quantize(const Source& x, const Source& scales, const Source& zeroPoints, Range chunk, QuantizedOutput& y) {
  const DType precision = scales.dtype;
  Buffer quotients;
  combine(Arithmetic::Divide, inType(precision, x.from(chunk.begin), chunk.count, quotients), scales,
          {precision, quotients.data(), chunk.count});
  Buffer buffer;
  if (kByteFloatTypes.contains(y.dtype())) {
    widen({precision, quotients.data()}, chunk.count, buffer.data());
    for (Index i = 0; i < chunk.count; ++i) buffer[i] += zeroPoints.at<float>(i);
    return y.storeFloats(chunk.begin, std::span(buffer).first(chunk.count));
  }
  if (precision == DType::Float64) {
    for (double& quotient : std::span(quotients).first(chunk.count)) quotient = std::nearbyint(quotient);
  }
  const Source singles = inType(DType::Float32, {precision, quotients.data()}, chunk.count, buffer);
  y.storeIntegers(chunk.begin, {&singles.at<float>(0), static_cast<std::size_t>(chunk.count)}, zeroPoints);
}

void quantize(const QuantizeNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  // An int32 or a power of two is no precision to divide in. In float64, their quotients round as the exact ones do:
  // one that is no tie lies at least 2^-49 of its size away from a tie.
  DType precision = node.precision.value_or(io.input(1).dtype());
  if (!kFloatTypes.contains(precision)) precision = DType::Float64;
  const Tensor scales = inType(precision, io.input(1));
  // Adding -0 changes nothing.
  const Tensor zeroPoints = io.hasInput(2) ? inType(DType::Float32, io.input(2)) : scalarTensor(DType::Float32, -0.0);
  const Granularity granularity(node, x.shape(), scales);
  QuantizedOutput y(Sink::of(io.output(0)), node.rounding);
  forEachChunk(io.workers(), x.size(), [&](Range chunk) {
    Buffer someScales;
    Buffer someZeroPoints;
    quantize(Source::of(x), granularity.spread(scales, chunk, someScales),
             granularity.spread(zeroPoints, chunk, someZeroPoints), chunk, y);
  });
  reportUndefined(io, y.firstUndefined());
}

void dequantize(const DequantizeNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const Tensor scales = inType(DType::Float32, io.input(1));  // exact
  const bool hasZeroPoints = io.hasInput(2) && x.dtype() != DType::Int32;
  const Tensor zeroPoints = hasZeroPoints ? inType(DType::Float32, io.input(2)) : scalarTensor(DType::Float32, 0);
  const Granularity granularity(node, x.shape(), scales);
  const Sink y = Sink::of(io.output(0));
  forEachChunk(io.workers(), x.size(), [&](Range chunk) {
    Buffer someScales;
    Buffer someZeroPoints;
    dequantize(Source::of(x, chunk.begin), granularity.spread(scales, chunk, someScales),
               granularity.spread(zeroPoints, chunk, someZeroPoints), y.part(chunk));
  });
}

// The least and the greatest of x's elements and 0.
std::array<float, 2> rangeOf(const Workers& workers, const Tensor& x) {
  std::array<float, 2> ends{};
  std::mutex mutex;
  workers.share(x.size(), 0.5, [&](Range part) {
    for (float& end : ends) {
      const Arithmetic operation = &end == ends.data() ? Arithmetic::Min : Arithmetic::Max;
      float found = 0;
      fold(operation, Source::of(x, part.begin), part.count, {DType::Float32, &found, 1});
      const std::scoped_lock lock(mutex);
      combine(operation, {DType::Float32, &end}, {DType::Float32, &found}, {DType::Float32, &end, 1});
    }
  });
  return ends;
}

template <int Rank, DType T>
struct OpQuantize final : QuantizeNode {
  void eval(Operands& io) const override { quantize(*this, io); }
};

template <int Rank, DType T>
struct OpDequantize final : DequantizeNode {
  void eval(Operands& io) const override { dequantize(*this, io); }
};

template <int Rank, DType T>
struct OpDynamicQuantize final : DynamicQuantizeNode {
  void eval(Operands& io) const override {
    QuantizedOutput y(Sink::of(io.output(0)));
    const auto [scale, zeroPoint] = quantizeDynamically(io.workers(), io.input(0), y);
    io.setOutput(1, scalarTensor(DType::Float32, scale));
    io.setOutput(2, scalarTensor(DType::UInt8, zeroPoint));
    reportUndefined(io, y.firstUndefined());
  }
};

}  // namespace

Quantization quantizeDynamically(const Workers& workers, const Tensor& x, QuantizedOutput& y) {
  constexpr float kLargestCode = 255;
  const auto [least, greatest] = rangeOf(workers, x);
  const float scale = greatest == least ? 1 : (greatest - least) / kLargestCode;
  const float intermediate = 0 - least / scale;
  const float zeroPoint = std::isnan(intermediate) ? 0 : std::nearbyint(std::clamp(intermediate, 0.0F, kLargestCode));
  if (std::isnan(intermediate)) y.noteUndefined(0);
  forEachChunk(workers, x.size(), [&](Range chunk) {
    quantize(Source::of(x), {DType::Float32, &scale, 0}, {DType::Float32, &zeroPoint, 0}, chunk, y);
  });
  return {scale, zeroPoint};
}

// The difference and the product are exact at a high enough precision, so the last tier ends.
void dequantizeAny(const Source& x, const Source& scales, const Source& zeroPoints, const Sink& y) {
  roundEach(
      y, [](const auto& code, const auto& scale, const auto& zeroPoint) { return (code - zeroPoint) * scale; }, x,
      scales, zeroPoints);
}

// The difference of short integers is exact in a float32.
void dequantize(const Source& x, const Source& scales, const Source& zeroPoints, const Sink& y) {
  if (!kShortIntegerTypes.contains(x.dtype) || y.dtype != DType::Float32)
    return dequantizeAny(x, scales, zeroPoints, y);
  Buffer buffer;
  const Source singles = inType(DType::Float32, x, y.count, buffer);
  combine(Arithmetic::Subtract, singles, zeroPoints, {DType::Float32, buffer.data(), y.count});
  combine(Arithmetic::Multiply, singles, scales, y);
}

void QuantizeNode::checkTensorAttributes(Validation& v) const {
  checkGranularity(*this, v, "y");
  if (precision && !(kFloatTypes | DTypeSet{DType::Int32, DType::Float8E8M0}).contains(*precision))
    fail(Status::Unsupported, "support.feature", "goldref does not divide in {}", *precision);
  const DType ofZeroPoint = v.hasInput(2) ? v.input(2).dtype : outputType.value_or(DType::UInt8);
  require(!outputType || ofZeroPoint == DType::Undefined || ofZeroPoint == *outputType, "quantize.type",
          "output_dtype is {}, but the zero point is {}", outputType.value_or(ofZeroPoint), ofZeroPoint);
  v.setOutput(0, outputType.value_or(ofZeroPoint), v.input(0).shape);
}

void DequantizeNode::checkTensorAttributes(Validation& v) const {
  checkGranularity(*this, v, "x");
  if (const Value* const zeroPoints = v.hasInput(2) && v.input(2).dtype == DType::Int32 ? v.value(2) : nullptr) {
    for (const std::int32_t zeroPoint : zeroPoints->tensor().elements<std::int32_t>())
      require(zeroPoint == 0, "quantize.zero-point", "the zero point of int32 codes must be 0, not {}", zeroPoint);
  }
  v.setOutput(0, outputType.value_or(v.input(1).dtype), v.input(0).shape);
}

void DynamicQuantizeNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, DType::UInt8, v.input(0).shape);
  v.setOutput(1, DType::Float32, Dims());
  v.setOutput(2, DType::UInt8, Dims());
}

GOLDREF_INSTANTIATE(QuantizeNode, OpQuantize, Stepped, AnyRank, kUnquantizedTypes)
GOLDREF_INSTANTIATE(DequantizeNode, OpDequantize, RoundedOnce, AnyRank, kCodeTypes)
GOLDREF_INSTANTIATE(DynamicQuantizeNode, OpDynamicQuantize, Stepped, AnyRank, DTypeSet{DType::Float32})

}  // namespace goldref
