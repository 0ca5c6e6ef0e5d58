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

// Fills `y`, which is rows of `length` numbers, from as many consecutive ones.
using Scan = void (*)(const Source& x, Index length, const Sink& y);

// Each step is rounded to float64, or wraps as uint64 does. Each output is then narrowed.
template <DType Carrier, class Operation>
void scanIn(const Source& x, Index length, const Sink& y) {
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

Tensor scanRows(const Workers& workers, const Tensor& rows, Index length, Scan scan) {
  Tensor y(rows.dtype(), rows.shape());
  workers.share(rows.size() / length, 8 * static_cast<double>(length), [&](Range part) {
    scan(Source::of(rows, part.begin * length), length, Sink::of(y).part({part.begin * length, part.count * length}));
  });
  return y;
}

// `identity` is the result for no terms.
void accumulate(const CumulativeNode& node, Operands& io, Scan scan, double identity) {
  const Tensor& x = io.input(0);
  const int axis = wrapAxis(integersOf(io.input(1))[0], x.rank());
  const auto [outer, length, inner] = splitAround(x.shape(), axis, axis + 1);
  if (inner == 1 && !node.isExclusive && !node.isReversed) {
    return io.setOutput(0, scanRows(io.workers(), x, length, scan));
  }

  // The terms are gathered into rows, in the order of the scan. If it is exclusive, each result lands one step on.
  const Index step = node.isReversed ? -inner : inner;
  Layout places{{length * inner, 1, step}, node.isReversed ? (length - 1) * inner : 0};
  Tensor rows(x.dtype(), {outer, inner, node.isExclusive ? length - 1 : length});
  if (node.isExclusive) setAll(identity, Sink::of(io.output(0)));
  if (rows.size() == 0) return;
  gatherStrided(io.workers(), x, places, rows);
  if (node.isExclusive) places.offset += step;
  copyStrided(io.workers(), rows.shape(), scanRows(io.workers(), rows, rows.shape()[2], scan),
              {rowMajorStrides(rows.shape())}, io.output(0), places);
}

template <int Rank, DType T>
struct OpCumSum final : CumSumNode {
  void eval(Operands& io) const override {
    accumulate(*this, io, kFloatTypes.contains(T) ? runningSums : scanIn<DType::UInt64, std::plus<>>, 0);
  }
};

template <int Rank, DType T>
struct OpCumProd final : CumProdNode {
  void eval(Operands& io) const override {
    constexpr DType kCarrier = kFloatTypes.contains(T) ? DType::Float64 : DType::UInt64;
    accumulate(*this, io, scanIn<kCarrier, std::multiplies<>>, 1);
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
