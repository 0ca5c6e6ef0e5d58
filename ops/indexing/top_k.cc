#include <algorithm>
#include <array>
#include <utility>

#include "numeric/balls.h"
#include "numeric/convert.h"
#include "ops/indexing/keys.h"
#include "ops/indexing/nodes.h"
#include "ops/op.h"

namespace goldref {
namespace {

// A key and its position. The least pair is the best, so of equal elements the first wins.
using Candidates = std::vector<std::pair<OrderKey, Index>>;

// Leaves the k best in order. Candidates are thinned whenever they have doubled, which takes linear time in all.
void selectBest(const Source& line, Index length, Index k, bool takesLargest, Candidates& best) {
  const auto thin = [&] {
    std::nth_element(best.begin(), best.begin() + k - 1, best.end());
    best.resize(k);
  };
  const OrderKey flip = takesLargest ? ~OrderKey{0} : 0;
  OrderKey worstKept = ~OrderKey{0};
  std::array<OrderKey, kChunk> keys;
  best.clear();
  for (const Range chunk : chunksOf({0, length}, kChunk)) {
    makeKeys(line.from(chunk.begin), std::span(keys).first(chunk.count));
    for (Index i = 0; i < chunk.count; ++i) {
      if ((keys[i] ^ flip) >= worstKept && std::ssize(best) >= k) continue;
      best.emplace_back(keys[i] ^ flip, chunk.begin + i);
      if (std::ssize(best) < 2 * k) continue;
      thin();
      worstKept = best.back().first;
    }
  }
  thin();
  std::sort(best.begin(), best.end());
}

void findTop(const TopKNode& node, Operands& io) {
  const Tensor& x = io.input(0);
  const int along = wrapAxis(node.axis, x.rank());
  const AxisSplit split = splitAround(x.shape(), along, along + 1);
  const Index k = io.outputShape(0)[along];
  const std::span<Index> indices = io.output(1).elements<Index>();
  Shape offsets(indices.size());
  io.workers().share(split.outer * split.inner, static_cast<double>(3 * split.length + 200 * k), [&](Range lines) {
    Candidates best;
    for (Index line = lines.begin; line < lines.end(); ++line) {
      const auto startFor = [&](Index length) {
        return line / split.inner * length * split.inner + line % split.inner;
      };
      const Index from = startFor(split.length);
      selectBest(Source::of(x, from, split.inner), split.length, k, node.takesLargest, best);
      for (Index to = startFor(k); const auto& [key, position] : best) {
        indices[to] = position;
        offsets[to] = from + position * split.inner;
        to += split.inner;
      }
    }
  });
  copyElements({x.dtype(), x.data(), 1, offsets.data()}, Sink::of(io.output(0)));
  if (!node.promisesOrder && k > 1) {
    io.reportUnpredictable("topk.order", "with sorted=0 the order from element 0 on is undefined; it is sorted here");
  }
}

template <int Rank, DType T>
struct OpTopK final : TopKNode {
  void eval(Operands& io) const override { findTop(*this, io); }
};

}  // namespace

void TopKNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  requireScalar(v.input(1), "K");
  const std::optional<Shape> k = v.integers(1);
  std::optional<Dims> shape = x.shape;
  if (shape) {
    Dim& length = (*shape)[checkedAxis(axis, x.rank())];
    if (k) {
      require(k->front() >= 0 && k->front() <= *length.orElse(k->front()), "topk.count", "k is {}, outside [0, {}]",
              k->front(), length.text());
    }
    length = k ? k->front() : Dim();
  }
  v.setOutput(0, x.dtype, shape);
  v.setOutput(1, DType::Int64, shape);
}

GOLDREF_INSTANTIATE(TopKNode, OpTopK, Exact, AnyRank, kNumberTypes)

}  // namespace goldref
