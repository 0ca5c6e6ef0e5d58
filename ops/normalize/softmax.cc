// By Lindemann-Weierstrass, a Softmax is irrational unless its row's finite elements are all equal, and a LogSoftmax
// unless there is only one. In those cases every step is exact, so the last tier ends.
#include <array>
#include <cstring>

#include "numeric/arithmetic.h"
#include "numeric/rounding.h"
#include "ops/normalize/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

// e^(x - max) / sum e^(x - max).
void softmax(const Source& x, const Source& max, const Sink& y) {
  roundOnce(y, [&]<class R>() {
    const auto power = [&x, top = loadOne<R>(max, 0)](Range range) { return exp(R::load(x, range) - top); };
    return [power, share = Ratio<R>(1, sumAlong<R>(y.count, power))](Range range) { return power(range) * share; };
  });
}

// x - max - log(1 + the sum without one largest term), which keeps a tail of any size.
void logSoftmax(const Source& x, const Source& max, const Sink& y) {
  Index largest = 0;
  while (largest + 1 < y.count && std::memcmp(x.addressOf(largest), max.data, bytesOf(x.dtype)) != 0) ++largest;
  roundOnce(y, [&]<class R>() {
    const R top = loadOne<R>(max, 0);
    const auto sumFrom = [&](Index first, Index count) {
      return sumAlong<R>(count, [&](Range range) { return exp(R::load(x.from(first), range) - top); });
    };
    const R nanUnlessFinite = top * 0;
    const R rest = sumFrom(0, largest) + sumFrom(largest + 1, y.count - largest - 1) + nanUnlessFinite;
    return [&x, top, logSum = log1p(rest)](Range range) { return R::load(x, range) - top + 0 - logSum; };
  });
}

void forEachRow(const ExponentialNode& node, Operands& io,
                void (*normalize)(const Source&, const Source&, const Sink&)) {
  const Tensor& input = io.input(0);
  const int axis = wrapAxis(node.axis, input.rank());
  const auto [outer, length, inner] = splitAround(input.shape(), axis, node.spansLaterAxes ? input.rank() : axis + 1);
  constexpr std::array kSwapLastTwo{0, 2, 1};
  const Tensor x = transposed(io.workers(), input.reshaped({outer, length, inner}), kSwapLastTwo);
  Tensor y(x.dtype(), x.shape());
  io.workers().share(outer * inner, static_cast<double>(10 * length + 500), [&, n = length](Range rows) {
    for (Index row = rows.begin; row < rows.end(); ++row) {
      double max = 0;
      fold(Arithmetic::Max, Source::of(x, row * n), n, {x.dtype(), &max, 1});
      normalize(Source::of(x, row * n), {x.dtype(), &max}, Sink::of(y).part({row * n, n}));
    }
  });
  io.setOutput(0, transposed(io.workers(), y, kSwapLastTwo).reshaped(input.shape()));
}

template <int Rank, DType T>
struct OpSoftmax final : SoftmaxNode {
  void eval(Operands& io) const override { forEachRow(*this, io, softmax); }
};

template <int Rank, DType T>
struct OpLogSoftmax final : LogSoftmaxNode {
  void eval(Operands& io) const override { forEachRow(*this, io, logSoftmax); }
};

}  // namespace

void ExponentialNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (x.hasRank()) checkedAxis(axis, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(LogSoftmaxNode, OpLogSoftmax, RoundedOnce, AnyRank, kFloatTypes)
GOLDREF_INSTANTIATE(SoftmaxNode, OpSoftmax, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
