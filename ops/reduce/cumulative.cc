// Running sums and products.
#include <array>
#include <functional>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "numeric/running_sums.h"
#include "ops/op.h"
#include "ops/reduce/nodes.h"

namespace goldref {
namespace {

// The two loops take their arguments as those of running_sums.h do.
struct Scan {
  void (*along)(const Source& x, Index length, const Sink& y);
  void (*across)(const Source& x, Index length, Index step, const Sink& y);
  double identity;  // the result for no terms
};

// Each step is rounded to float64, or wraps as uint64 does. Each output is then narrowed.
template <DType Carrier, class Operation>
void scanAlong(const Source& x, Index length, const Sink& y) {
  std::array<Storage<Carrier>, kChunk> values;
  Storage<Carrier> running = 0;
  Index left = 0;
  for (const Range chunk : chunksOf({0, y.count}, kChunk)) {
    convert(x.from(chunk.begin), {Carrier, values.data(), chunk.count});
    for (auto& value : std::span(values).first(chunk.count)) {
      value = running = left == 0 ? value : Operation()(running, value);
      left = (left == 0 ? length : left) - 1;
    }
    convert({Carrier, values.data()}, y.part(chunk));
  }
}

template <DType Carrier, class Operation>
void scanAcross(const Source& x, Index length, Index step, const Sink& y) {
  std::array<Storage<Carrier>, kChunk> values;
  std::array<Storage<Carrier>, kChunk> running;
  for (Index place = 0; place < length; ++place) {
    convert(x.from(place * step), {Carrier, values.data(), y.count});
    for (Index i = 0; i < y.count; ++i) running[i] = place == 0 ? values[i] : Operation()(running[i], values[i]);
    convert({Carrier, running.data()}, y.part({place * step, y.count}));
  }
}

template <DType Carrier, class Operation>
constexpr Scan scanIn(double identity) {
  return {scanAlong<Carrier, Operation>, scanAcross<Carrier, Operation>, identity};
}

Tensor scanRows(const Workers& workers, const Tensor& rows, Index length, const Scan& scan) {
  Tensor y(rows.dtype(), rows.shape());
  workers.share(rows.size() / length, 8 * static_cast<double>(length), [&](Range part) {
    scan.along(Source::of(rows, part.begin * length), length,
               Sink::of(y).part({part.begin * length, part.count * length}));
  });
  return y;
}

void accumulate(const CumulativeNode& node, Operands& io, const Scan& scan) {
  const Tensor& x = io.input(0);
  const int axis = wrapAxis(integersOf(io.input(1))[0], x.rank());
  const AxisSplit split = splitAround(x.shape(), axis, axis + 1);
  if (split.inner == 1 && !node.isExclusive && !node.isReversed) {
    return io.setOutput(0, scanRows(io.workers(), x, split.length, scan));
  }

  // An exclusive scan leaves out the last term, and each of its results lands one step on.
  const Index terms = node.isExclusive ? split.length - 1 : split.length;
  const Index step = node.isReversed ? -split.inner : split.inner;
  const Layout from{{split.length * split.inner, 1, step}, node.isReversed ? (split.length - 1) * split.inner : 0};
  const Layout to{from.strides, node.isExclusive ? from.offset + step : from.offset};
  Tensor& y = io.output(0);
  if (node.isExclusive) setAll(scan.identity, Sink::of(y));
  if (terms == 0) return;

  if (split.inner < 2 * kMaxLanes) {
    Tensor rows(x.dtype(), {split.outer, split.inner, terms});
    gatherStrided(io.workers(), x, from, rows);
    return copyStrided(io.workers(), rows.shape(), scanRows(io.workers(), rows, terms, scan),
                       {rowMajorStrides(rows.shape())}, y, to);
  }
  const Index batches = ceilDivide(split.inner, kChunk);
  io.workers().share(split.outer * batches, static_cast<double>(terms * kChunk), [&](Range part) {
    for (Index i = part.begin; i < part.end(); ++i) {
      const Index first = i % batches * kChunk;
      const Index start = i / batches * from.strides[0] + first;
      scan.across(Source::of(x, from.offset + start), terms, step,
                  Sink::of(y).part({to.offset + start, std::min(kChunk, split.inner - first)}));
    }
  });
}

template <int Rank, DType T>
struct OpCumSum final : CumSumNode {
  void eval(Operands& io) const override {
    constexpr Scan kRoundedOnce{runningSums, runningSumsAcross, 0};
    accumulate(*this, io, kFloatTypes.contains(T) ? kRoundedOnce : scanIn<DType::UInt64, std::plus<>>(0));
  }
};

template <int Rank, DType T>
struct OpCumProd final : CumProdNode {
  void eval(Operands& io) const override {
    constexpr DType kCarrier = kFloatTypes.contains(T) ? DType::Float64 : DType::UInt64;
    accumulate(*this, io, scanIn<kCarrier, std::multiplies<>>(1));
  }
};

}  // namespace

void CumulativeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  requireScalar(v.input(1), "axis");
  const std::optional<Shape> axis = v.integers(1);
  if (axis && x.hasRank()) checkedAxis(axis->front(), x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(CumProdNode, OpCumProd, Stepped, AnyRank, kFloatTypes | kWideIntegerTypes)
GOLDREF_INSTANTIATE(CumSumNode, OpCumSum, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)

}  // namespace goldref
