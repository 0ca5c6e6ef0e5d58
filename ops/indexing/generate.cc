// Operators whose elements follow from their positions.
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/indexing/nodes.h"
#include "ops/movement/slices.h"

namespace goldref {
namespace {

double numberIn(const Value& scalar) { return widened(Source::of(scalar.tensor()), 0); }
Index integerIn(const Value& scalar) { return truncatedElements(scalar.tensor())[0]; }

// Unsigned, because the distance between two int64 may not fit one.
Index countIntegerSteps(Index start, Index limit, Index delta) {
  if (delta > 0 ? limit <= start : limit >= start) return 0;
  const auto distance = [](Index a, Index b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t last = (distance(start, limit) - 1) / distance(0, delta);
  return checkedAdd(static_cast<Index>(std::min<std::uint64_t>(last, std::numeric_limits<Index>::max())), 1);
}

// ceil((limit - start) / delta) in float64, as if its exponent had no bounds.
Index countFloatSteps(double start, double limit, double delta) {
  const double span = limit - start;
  const double steps = std::isinf(span) ? (limit / 2 - start / 2) / delta * 2 : span / delta;
  require(!std::isnan(steps) && steps != HUGE_VAL, "range.count",
          "there is no finite number of steps of {} from {} to {}", delta, start, limit);
  if (steps >= 0x1p63) fail(Status::Unsupported, "limit.size", "the size {} does not fit 64 bits", steps);
  if (std::isinf(delta) || span == 0 || std::signbit(steps)) return 0;
  return std::max<Index>(static_cast<Index>(std::ceil(steps)), 1);
}

// Nothing but a product and a sum, which the last tier computes exactly.
void fillFloatRange(const Workers& workers, const Source& start, const Source& delta, const Sink& y) {
  workers.share(y.count, 5, [&](Range part) {
    std::array<double, kChunk> steps;
    for (const Range chunk : chunksOf(part, kChunk)) {
      std::iota(steps.begin(), steps.begin() + chunk.count, static_cast<double>(chunk.begin));
      roundEach(
          y.part(chunk), [](const auto& first, const auto& i, const auto& step) { return first + i * step; }, start,
          Source{DType::Float64, steps.data()}, delta);
    }
  });
}

// The product may wrap, but then so does the sum, back to its true value.
template <class Integer>
void fillIntegerRange(std::uint64_t start, std::uint64_t delta, std::span<Integer> y) {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = static_cast<Integer>(start + i * delta);
}

template <int Rank, DType T>
struct OpRange final : RangeNode {
  void eval(Operands& io) const override {
    if constexpr (kFloatTypes.contains(T)) {
      fillFloatRange(io.workers(), Source::of(io.input(0), 0, 0), Source::of(io.input(2), 0, 0),
                     Sink::of(io.output(0)));
    } else {
      fillIntegerRange(integerIn(io.value(0)), integerIn(io.value(2)), io.output(0).elements<Storage<T>>());
    }
  }
};

template <int Rank, DType T>
struct OpOneHot final : OneHotNode {
  void eval(Operands& io) const override {
    const Tensor& indices = io.input(0);
    const Tensor& values = io.input(2);
    Tensor& y = io.output(0);
    const int along = wrapAxis(axis, y.rank());
    const AxisSplit split = splitAround(y.shape(), along, along + 1);
    Shape classes(indices.size());
    if (const auto undefined = convert(Source::of(indices), {DType::Int64, classes.data(), indices.size()})) {
      io.reportUnpredictable("onehot.index",
                             fmt::format("element {} of the indices has no value in int64", *undefined));
    }
    // The largest uint64 have become negative, but do not count from the end.
    const Index lowest = wrapsNegative && indices.dtype() != DType::UInt64 ? -split.length : 0;
    gatherStrided(io.workers(), values, {Shape(y.rank(), 0)}, y);
    for (Index i = 0; i < indices.size(); ++i) {
      if (classes[i] < lowest || classes[i] >= split.length) continue;
      const Index row = i / split.inner * split.length + (classes[i] + split.length) % split.length;
      copyElements(Source::of(values, 1), Sink::of(y).part({row * split.inner + i % split.inner, 1}));
    }
  }
};

void fillEye(Index diagonal, Tensor& y) {
  const Tensor one = scalarTensor(y.dtype(), 1);
  const Index columns = y.shape()[1];
  clear(y);
  for (Index row = 0; row < y.shape()[0]; ++row) {
    if (diagonal < -row || diagonal >= columns - row) continue;
    copyElements(Source::of(one), Sink::of(y).part({row * columns + row + diagonal, 1}));
  }
}

template <int Rank, DType T>
struct OpEyeLike final : EyeLikeNode {
  void eval(Operands& io) const override { fillEye(diagonal, io.output(0)); }
};

}  // namespace

void RangeNode::checkTensorAttributes(Validation& v) const {
  requireScalar(v.input(0), "start");
  requireScalar(v.input(1), "limit");
  requireScalar(v.input(2), "delta");
  const Value* const start = v.value(0);
  const Value* const limit = v.value(1);
  const Value* const delta = v.value(2);
  require(delta == nullptr || numberIn(*delta) != 0, "range.count", "delta must not be 0");
  const DType dtype = v.input(0).dtype;
  if (start == nullptr || limit == nullptr || delta == nullptr) return v.setOutput(0, dtype, Dims(1));
  const Index count = kFloatTypes.contains(dtype)
                          ? countFloatSteps(numberIn(*start), numberIn(*limit), numberIn(*delta))
                          : countIntegerSteps(integerIn(*start), integerIn(*limit), integerIn(*delta));
  v.setOutput(0, dtype, Dims{count});
}

void OneHotNode::checkTensorAttributes(Validation& v) const {
  requireScalar(v.input(1), "depth");
  require(v.input(2).mayHaveShape({2}), "onehot.values", "values must have shape [2], but have shape {}",
          v.input(2).shapeText());
  Dim depth;
  if (const Value* const given = v.value(1)) {
    const double number = numberIn(*given);
    require(number > -1 && number < 0x1p63, "onehot.depth", "depth is {}, which is not a size", number);
    depth = integerIn(*given);
  }
  std::optional<Dims> shape = v.input(0).shape;
  if (shape) shape->insert(shape->begin() + checkedAxis(axis, v.input(0).rank() + 1), depth);
  v.setOutput(0, v.input(2).dtype, shape);
}

void EyeLikeNode::checkTensorAttributes(Validation& v) const {
  v.setOutput(0, dtype.value_or(v.input(0).dtype), checkedDataDims(v, 2));
}

GOLDREF_INSTANTIATE(EyeLikeNode, OpEyeLike, Exact, AnyRank, kNumberTypes | DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(OneHotNode, OpOneHot, Copied, AnyRank, kAllTypes)
GOLDREF_INSTANTIATE(RangeNode, OpRange, RoundedOnce, AnyRank, kFloatTypes | DTypeSet::range(DType::Int16, DType::Int64))

}  // namespace goldref
