#include "ops/reduce/extremes.h"

#include <array>
#include <cmath>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/op.h"

namespace goldref {
namespace {

// Numbers are compared as keys: double, int64 or uint64, in reverse order if the smallest is wanted.
template <class Key>
using Keys = std::array<Key, kChunk>;

template <class Key>
void loadKeys(const Source& x, Index count, Extreme extreme, Keys<Key>& keys) {
  if constexpr (std::is_floating_point_v<Key>) {
    widen(x, count, keys.data());
    for (Index i = 0; extreme.isSmallest && i < count; ++i) keys[i] = -keys[i];
  } else {
    convert(x, {DType::Int64, keys.data(), count});
    for (Index i = 0; extreme.isSmallest && i < count; ++i) keys[i] = ~keys[i];
  }
}

template <class Key>
bool beats(Key later, Key best, Extreme extreme) {
  if (later < best) [[likely]] {
    return false;
  }
  if (std::isnan(best)) return extreme.isLast && std::isnan(later);
  return extreme.isLast || later != best;
}

template <class Key>
Index findAlong(const Source& x, Index count, Extreme extreme) {
  Keys<Key> keys;
  Key best = 0;
  Index winner = 0;
  for (const Range chunk : chunksOf({0, count}, kChunk)) {
    loadKeys(x.from(chunk.begin), chunk.count, extreme, keys);
    if (chunk.begin == 0) best = keys[0];
    for (Index i = 0; i < chunk.count; ++i) {
      if (!beats(keys[i], best, extreme)) continue;
      best = keys[i];
      winner = chunk.begin + i;
    }
  }
  return winner;
}

// For up to a chunk of neighbouring rows at once.
template <class Key>
void findAcross(const Source& x, AxisSplit split, Extreme extreme, std::span<Index> winners) {
  Keys<Key> keys;
  Keys<Key> best;
  const Index count = std::ssize(winners);
  loadKeys(x, count, extreme, best);
  std::ranges::fill(winners, 0);
  for (Index step = 1; step < split.length; ++step) {
    loadKeys(x.shifted(step * split.inner), count, extreme, keys);
    for (Index i = 0; i < count; ++i) {
      if (!beats(keys[i], best[i], extreme)) continue;
      best[i] = keys[i];
      winners[i] = step;
    }
  }
}

template <class Visit>
auto visitKey(DType dtype, const Visit& visit) {
  if (kFloatTypes.contains(dtype)) return visit(double{});
  return dtype == DType::UInt64 ? visit(std::uint64_t{}) : visit(std::int64_t{});
}

template <int Rank, DType T>
struct OpArgExtreme final : ArgExtremeNode {
  void eval(Operands& io) const override {
    const Tensor& x = io.input(0);
    const int along = wrapAxis(axis, x.rank());
    const Tensor winners = findExtremes(io.workers(), x, splitAround(x.shape(), along, along + 1), extreme);
    io.setOutput(0, winners.reshaped(io.outputShape(0)));
  }
};

}  // namespace

Index findExtreme(const Source& x, Index count, Extreme extreme) {
  return visitKey(x.dtype, [&]<class Key>(Key) { return findAlong<Key>(x, count, extreme); });
}

Tensor findExtremes(const Workers& workers, const Tensor& x, AxisSplit split, Extreme extreme) {
  Tensor result(DType::Int64, {split.outer, split.inner});
  const Index width = split.inner < kMaxLanes ? 1 : std::min(split.inner, kChunk);
  const Index batches = ceilDivide(split.inner, width);
  workers.share(split.outer * batches, static_cast<double>(2 * split.length * width + 50), [&](Range part) {
    for (Index i = part.begin; i < part.end(); ++i) {
      const Index outer = i / batches;
      const Index first = i % batches * width;
      const Index start = outer * split.length * split.inner + first;
      const std::span winners =
          result.elements<Index>().subspan(outer * split.inner + first, std::min(width, split.inner - first));
      if (width == 1) {
        winners[0] = findExtreme(Source::of(x, start, split.inner), split.length, extreme);
      } else {
        visitKey(x.dtype(), [&]<class Key>(Key) { findAcross<Key>(Source::of(x, start), split, extreme, winners); });
      }
    }
  });
  return result;
}

void ArgExtremeNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (!x.hasRank()) return v.setOutput(0, DType::Int64);
  const int along = checkedAxis(axis, x.rank());
  require(!x[along].is(0), "argmax.empty", "axis {} of shape {} has no element to choose", axis, x.shapeText());
  Dims shape = x.dims();
  shape[along] = 1;
  if (!keepDims) shape.erase(shape.begin() + along);
  v.setOutput(0, DType::Int64, shape);
}

GOLDREF_INSTANTIATE(ArgExtremeNode, OpArgExtreme, Exact, AnyRank, kNumberTypes)

}  // namespace goldref
