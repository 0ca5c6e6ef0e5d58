#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/positions.h"
#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/op.h"
#include "ops/reduce/norms.h"
#include "ops/window/nodes.h"

namespace goldref {
namespace {

// Pools work on one channel of one image at a time, so they see their tensors with the channels first.
class Planes {
 public:
  Planes(const PoolNode& node, Operands& io, double fill)
      : io_(io),
        layout_(node.window.layout),
        patches(patchesOf(node.window, fill)),
        positions(patches.outputShape, patches.outputStrides),
        taps(patches.tapShape, patches.tapStrides) {}

  // One tap of every window of a plane.
  [[nodiscard]] Source tapOf(Index plane, Index tap) const {
    return positions.in(Source::of(patches.padded, plane * patches.channelStride + taps[tap]));
  }

  // Every tap of one window.
  [[nodiscard]] Source windowOf(Index plane, Index position) const {
    return taps.in(Source::of(patches.padded, plane * patches.channelStride + positions[position]));
  }

  // Makes an output, where compute(plane, out) fills one plane of it.
  Tensor make(int output, DType dtype, FunctionRef<void(Index, const Sink&)> compute) {
    Shape shape = patches.outputShape;
    shape.insert(shape.begin(), {patches.padded.shape()[0], patches.padded.shape()[1]});
    Tensor y(dtype, shape);
    const Index size = positions.size();
    io_.workers().share(y.size() / size, 2 * static_cast<double>(size * taps.size()), [&](Range planes) {
      for (Index plane = planes.begin; plane < planes.end(); ++plane)
        compute(plane, Sink::of(y).part({plane * size, size}));
    });
    io_.setOutput(output, rotated(y, 1));
    return y;
  }

 private:
  // Under the other layout, brings the axis that is `by` after the batch to just after it.
  [[nodiscard]] Tensor rotated(const Tensor& tensor, int by) const {
    if (layout_ == ChannelAxis::First) return tensor;
    std::vector<int> order(tensor.rank());
    std::ranges::iota(order, 0);
    std::rotate(order.begin() + 1, order.begin() + 1 + by, order.end());
    return transposed(io_.workers(), tensor, order);
  }

  [[nodiscard]] Patches patchesOf(Window window, double fill) const {
    window.layout = ChannelAxis::First;
    return {io_.workers(), window, window.kernel, rotated(io_.input(0), io_.input(0).rank() - 2), fill};
  }

  Operands& io_;
  ChannelAxis layout_;

 public:
  const Patches patches;
  const Positions positions;
  const Positions taps;
};

Index toColumnMajor(Index index, const std::vector<WindowAxis>& axes) {
  Index result = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); index /= axis++->input)
    result = result * axis->input + index % axis->input;
  return result;
}

void maxPool(const MaxPoolNode& node, Operands& io) {
  Planes planes(node, io, -HUGE_VAL);
  const Tensor maxima = planes.make(0, io.input(0).dtype(), [&](Index plane, const Sink& y) {
    const Index last = planes.taps.size() - 1;
    combine(Arithmetic::Max, planes.tapOf(plane, 0), planes.tapOf(plane, last), y);
    for (Index tap = 1; tap < last; ++tap) combine(Arithmetic::Max, {y.dtype, y.data}, planes.tapOf(plane, tap), y);
  });
  if (!io.hasOutput(1)) return;

  const Index planeSize = elementCount(AxisRoles(node.window.layout, maxima.rank()).spatialOf(io.input(0).shape()));
  planes.make(1, DType::Int64, [&](Index plane, const Sink& indices) {
    for (Index position = 0; position < indices.count; ++position) {
      const double maximum = widened(Source::of(maxima), plane * indices.count + position);
      auto& index = indices.at<Index>(position) = -1;  // stays if the window is all padding
      for (Index tap = 0; tap < planes.taps.size() && index < 0; ++tap) {
        const double x = widened(planes.tapOf(plane, tap), position);
        if (!std::isnan(x) && (x != maximum || std::signbit(x) != std::signbit(maximum))) continue;
        if (const std::optional<Index> source = planes.patches.sourceOf(position, tap)) {
          index = plane * planeSize + (node.columnMajorIndices ? toColumnMajor(*source, planes.patches.axes) : *source);
        }
      }
    }
  });
}

// The sum is exact at a high enough precision, and the one division comes last.
void averagePool(const AveragePoolNode& node, Operands& io) {
  Planes planes(node, io, -0.0);  // which changes no sum
  const std::vector<double> divisors = divisorsOf(planes.patches.axes, node.countsPadding);
  planes.make(0, io.input(0).dtype(), [&](Index plane, const Sink& y) {
    roundOnce(y, [&]<class R>() {
      return [&](Range range) {
        const R sum =
            sumAcross<R>(planes.taps.size(), [&](Index tap) { return R::load(planes.tapOf(plane, tap), range); });
        return sum / R::load({DType::Float64, divisors.data()}, range);
      };
    });
  });
}

// Padding is zero, which adds nothing to a norm. The sum of powers is exact at a high enough precision, and the one
// root comes last.
void lpPool(const LpPoolNode& node, Operands& io) {
  Planes planes(node, io, 0);
  planes.make(0, io.input(0).dtype(), [&](Index plane, const Sink& y) {
    if (!isExactOrder(node.p)) {
      for (Index i = 0; i < y.count; ++i)
        steppedNorm(planes.windowOf(plane, i), planes.taps.size(), node.p, y.part({i, 1}));
      return;
    }
    roundOnce(y, [&]<class R>() {
      return [&](Range range) {
        const auto power = [&](Index tap) { return pow(abs(R::load(planes.tapOf(plane, tap), range)), R(node.p)); };
        return nthRoot(sumAcross<R>(planes.taps.size(), power), static_cast<int>(node.p));
      };
    });
  });
}

template <int Rank, DType T>
struct OpLpPool final : LpPoolNode {
  void eval(Operands& io) const override { lpPool(*this, io); }
};

template <int Rank, DType T>
struct OpMaxPool final : MaxPoolNode {
  void eval(Operands& io) const override { maxPool(*this, io); }
};

template <int Rank, DType T>
struct OpAveragePool final : AveragePoolNode {
  void eval(Operands& io) const override { averagePool(*this, io); }
};

}  // namespace

void PoolNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  const Dims shape = window.checkedOutputShape(x.shape.value_or(Dims(window.kernel.size() + 2)), dimsOf(window.kernel));
  v.setOutput(0, x.dtype, shape);
  v.setOutput(1, DType::Int64, shape);
}

GOLDREF_INSTANTIATE(LpPoolNode, OpLpPool, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(MaxPoolNode, OpMaxPool, Exact, AnyRank, kFloatTypes | DTypeSet{DType::Int8, DType::UInt8})
GOLDREF_INSTANTIATE(AveragePoolNode, OpAveragePool, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
