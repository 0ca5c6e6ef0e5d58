// Average pools and Softmax between 8-bit codes.
#include <numeric>

#include "core/positions.h"
#include "numeric/convert.h"
#include "ops/quantize/parameters.h"

namespace goldref {
namespace {

constexpr std::array kSwapLastTwo{0, 2, 1};
constexpr Index kCodesPerInt = Index{1} << 23U;  // whose sum cannot overflow

// A tensor as [batch, channels, positions].
Tensor planesOf(const Workers& workers, const Tensor& x, ChannelAxis layout) {
  const AxisRoles roles(layout, x.rank());
  const Index channels = x.shape()[roles.channel];
  const Index positions = elementCount(roles.spatialOf(x.shape()));
  if (layout == ChannelAxis::First) return x.reshaped({x.shape()[0], channels, positions});
  return transposed(workers, x.reshaped({x.shape()[0], positions, channels}), kSwapLastTwo);
}

// Adds the code of each source element, less the zero point, to its sum.
void addCentred(const Source& codes, Index zeroPoint, std::span<Index> sums) {
  visitDType<kByteCodeTypes>(codes.dtype, [&]<DType T>(DTypeTag<T>) {
    for (Index i = 0; i < std::ssize(sums); ++i) sums[i] += codes.at<Storage<T>>(i) - zeroPoint;
  });
}

// The products are exact at a high enough precision, and the one division comes last, so the last tier ends.
void storeMeans(std::span<const Index> sums, const Source& counts, double scale, const Quantization& y, Index first,
                QuantizedOutput& output) {
  output.roundIntegers({first, std::ssize(sums)}, y.zeroPoint, [&]<class R>() {
    return [&](Range range) {
      return R::load({DType::Int64, sums.data()}, range) * scale / (R::load(counts, range) * y.scale);
    };
  });
}

// Sets the output from `y`, whose last two axes of three are swapped if `isSwapped`.
void finish(Operands& io, const Tensor& y, bool isSwapped, std::optional<Index> undefined) {
  io.setOutput(0, (isSwapped ? transposed(io.workers(), y, kSwapLastTwo) : y).reshaped(io.outputShape(0)));
  if (undefined && isSwapped) {
    const Index rows = y.shape()[1];
    const Index length = y.shape()[2];
    const Index row = *undefined / length;
    undefined = (row / rows * length + *undefined % length) * rows + row % rows;
  }
  reportUndefined(io, undefined);
}

void averagePool(const QLinearAveragePoolNode& node, Operands& io) {
  const Tensor& input = io.input(node.keyInput());
  const Quantization x = quantizationOf(io, node.operands[0]);
  const Quantization y = quantizationOf(io, node.y);
  Window window = node.pool.window;
  const ChannelAxis layout = std::exchange(window.layout, ChannelAxis::First);
  const Tensor planes = planesOf(io.workers(), input, layout);
  Shape shape = AxisRoles(layout, input.rank()).spatialOf(input.shape());
  shape.insert(shape.begin(), {planes.shape()[0], planes.shape()[1]});

  const Patches patches(io.workers(), window, window.kernel, planes.reshaped(shape), x.zeroPoint);
  const Positions positions(patches.outputShape, patches.outputStrides);
  const Positions taps(patches.tapShape, patches.tapStrides);
  const std::vector<double> divisors = divisorsOf(patches.axes, node.pool.countsPadding);
  const Index size = positions.size();
  Tensor means(input.dtype(), {shape[0], shape[1], size});
  QuantizedOutput output(Sink::of(means));
  io.workers().share(shape[0] * shape[1], static_cast<double>(size * (taps.size() + 8)), [&](Range part) {
    std::vector<Index> sums;
    for (Index plane = part.begin; plane < part.end(); ++plane) {
      sums.assign(size, 0);
      for (Index tap = 0; tap < taps.size(); ++tap) {
        addCentred(positions.in(Source::of(patches.padded, plane * patches.channelStride + taps[tap])),
                   static_cast<Index>(x.zeroPoint), sums);
      }
      storeMeans(sums, {DType::Float64, divisors.data()}, x.scale, y, plane * size, output);
    }
  });
  finish(io, means, layout == ChannelAxis::Last, output.firstUndefined());
}

void globalAveragePool(const QLinearGlobalAveragePoolNode& node, Operands& io) {
  const Tensor planes = planesOf(io.workers(), io.input(node.keyInput()), node.layout);
  const Quantization x = quantizationOf(io, node.operands[0]);
  const Index size = planes.shape()[2];
  QuantizedOutput output(Sink::of(io.output(0)));
  io.workers().share(io.output(0).size(), static_cast<double>(size) / 4 + 20, [&](Range part) {
    std::vector<Index> sums(part.count);
    visitDType<kByteCodeTypes>(planes.dtype(), [&]<DType T>(DTypeTag<T>) {
      for (Index i = 0; i < part.count; ++i) {
        sums[i] = -size * static_cast<Index>(x.zeroPoint);
        for (const Range some : chunksOf({(part.begin + i) * size, size}, kCodesPerInt)) {
          const std::span codes = planes.elements<Storage<T>>().subspan(some.begin, some.count);
          sums[i] += std::accumulate(codes.begin(), codes.end(), 0);
        }
      }
    });
    storeMeans(sums, {DType::Int64, &size, 0}, x.scale, quantizationOf(io, node.y), part.begin, output);
  });
  reportUndefined(io, output.firstUndefined());
}

// The zero point cancels. By Lindemann-Weierstrass, a result is irrational unless the row's real values are all equal.
// Then the sum is exact, and the one division comes last, so the last tier ends.
void softmax(const QLinearSoftmaxNode& node, Operands& io) {
  const Tensor& input = io.input(node.keyInput());
  const double scale = quantizationOf(io, node.operands[0]).scale;
  const Quantization y = quantizationOf(io, node.y);
  const int axis = wrapAxis(node.axis, input.rank());
  const AxisSplit split = splitAround(input.shape(), axis, node.spansLaterAxes ? input.rank() : axis + 1);
  const Index length = split.length;
  const Tensor x = transposed(io.workers(), input.reshaped({split.outer, length, split.inner}), kSwapLastTwo);
  Tensor shares(x.dtype(), x.shape());
  QuantizedOutput output(Sink::of(shares));
  io.workers().share(split.outer * split.inner, static_cast<double>(15 * length + 500), [&](Range rows) {
    std::vector<double> codes(length);
    for (Index row = rows.begin; row < rows.end(); ++row) {
      widen(Source::of(x, row * length), length, codes.data());
      const double top = scale < 0 ? std::ranges::min(codes) : std::ranges::max(codes);
      for (double& code : codes) code = (code - top) * scale;  // exact
      output.roundIntegers({row * length, length}, y.zeroPoint, [&]<class R>() {
        const auto power = [&](Range range) { return exp(R::load({DType::Float64, codes.data()}, range)); };
        return [power, share = Ratio<R>(1, sumAlong<R>(length, power) * y.scale)](Range range) {
          return power(range) * share;
        };
      });
    }
  });
  finish(io, shares, true, output.firstUndefined());
}

}  // namespace

void QLinearAveragePoolNode::checkTensorAttributes(Validation& v) const { checkAsPlain(v, *this, pool); }

void QLinearGlobalAveragePoolNode::checkTensorAttributes(Validation& v) const {
  requirePerTensor(v, *this);
  const TensorInfo& x = v.input(keyInput());
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  require(x.rank() >= 2, "pool.rank", "the input needs a batch and channels, but has rank {}", x.rank());
  Dims shape = x.dims();
  const AxisRoles roles(layout, x.rank());
  std::fill_n(shape.begin() + roles.firstSpatial, roles.spatialRank, 1);
  v.setOutput(0, x.dtype, shape);
}

void QLinearSoftmaxNode::checkTensorAttributes(Validation& v) const {
  requirePerTensor(v, *this);
  const TensorInfo& x = v.input(keyInput());
  if (x.hasRank()) checkedAxis(axis, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_QLINEAR(QLinearAveragePoolNode, averagePool)
GOLDREF_QLINEAR(QLinearGlobalAveragePoolNode, globalAveragePool)
GOLDREF_QLINEAR(QLinearSoftmaxNode, softmax)

}  // namespace goldref
