// By Lindemann-Weierstrass, a Softmax is irrational unless its row's finite elements are all equal, and a LogSoftmax
// unless there is only one. In those cases every step is exact, so the last tier ends.
#include "ops/normalize/softmax.h"

#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "ops/normalize/nodes.h"
#include "ops/normalize/rows.h"
#include "ops/op.h"
#include "ops/reduce/extremes.h"

namespace goldref {
namespace {

double largestOf(const Source& x, Index count) {
  std::uint64_t bits = 0;
  fold(Arithmetic::Max, x, count, {x.dtype, &bits, 1});
  return widened({x.dtype, &bits}, 0);
}

// The sum of e^(x - top) without one largest term. NaN unless `top` is finite.
template <Reals R>
R powersBesideLargest(const Source& x, Index count, const R& top, Index largest) {
  const auto sumFrom = [&](Index first, Index terms) {
    return sumAlong<R>(terms, [&](Range range) { return exp(R::load(x.from(first), range) - top); });
  };
  return sumFrom(0, largest) + sumFrom(largest + 1, count - largest - 1) + top * 0;
}

// e^(x - max) / sum e^(x - max).
void softmax(const Source& x, const Sink& y) {
  const double max = largestOf(x, y.count);
  roundOnce(y, [&]<class R>() {
    const auto power = [&x, top = R(max)](Range range) { return exp(R::load(x, range) - top); };
    return [power, share = Ratio<R>(1, sumAlong<R>(y.count, power))](Range range) { return power(range) * share; };
  });
}

AxisSplit rowsOf(const ExponentialNode& node, const Tensor& x) {
  const int axis = wrapAxis(node.axis, x.rank());
  return splitAround(x.shape(), axis, node.spansLaterAxes ? x.rank() : axis + 1);
}

void forEachRow(const ExponentialNode& node, Operands& io, RowFunction normalize) {
  const Tensor& x = io.input(0);
  const auto [outer, length, inner] = rowsOf(node, x);
  io.setOutput(0, mapRows(io.workers(), x.reshaped({outer, length, inner}), {1}, normalize).reshaped(x.shape()));
}

void hardmax(const HardmaxNode& node, Operands& io) {
  const AxisSplit split = rowsOf(node, io.input(0));
  const Tensor winners = findExtremes(io.workers(), io.input(0), split, {});
  const Tensor one = scalarTensor(io.input(0).dtype(), 1);
  clear(io.output(0));
  const Sink y = Sink::of(io.output(0));
  for (Index row = 0; const Index winner : winners.elements<Index>()) {
    const Index place = (row / split.inner * split.length + winner) * split.inner + row % split.inner;
    copyElements(Source::of(one), y.part({place, 1}));
    ++row;
  }
}

template <int Rank, DType T>
struct OpHardmax final : HardmaxNode {
  void eval(Operands& io) const override { hardmax(*this, io); }
};

template <int Rank, DType T>
struct OpSoftmax final : SoftmaxNode {
  void eval(Operands& io) const override { forEachRow(*this, io, &softmax); }
};

template <int Rank, DType T>
struct OpLogSoftmax final : LogSoftmaxNode {
  void eval(Operands& io) const override { forEachRow(*this, io, &logSoftmax); }
};

}  // namespace

template <Reals R>
LogProbabilities<R>::LogProbabilities(const Source& x, Index count)
    : LogProbabilities(x, count, findExtreme(x, count, {})) {}

template <Reals R>
LogProbabilities<R>::LogProbabilities(const Source& x, Index count, Index largest)
    : x_(x), top_(loadOne<R>(x, largest)), logSum_(log1p(powersBesideLargest(x, count, top_, largest))) {}

template class LogProbabilities<Balls<1>>;
template class LogProbabilities<Balls<2>>;
template class LogProbabilities<Intervals>;

void logSoftmax(const Source& x, const Sink& y) {
  roundOnce(y, [&]<class R>() { return LogProbabilities<R>(x, y.count); });
}

void ExponentialNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (x.hasRank()) checkedAxis(axis, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(HardmaxNode, OpHardmax, Exact, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(LogSoftmaxNode, OpLogSoftmax, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SoftmaxNode, OpSoftmax, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
