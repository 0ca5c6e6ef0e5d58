#include <cmath>

#include "core/positions.h"
#include "numeric/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/op.h"
#include "ops/reduce/nodes.h"

namespace goldref {
namespace {

std::vector<bool> reducedAxes(const ReduceNode& node, const Shape& listed, int rank) {
  using enum ReduceNode::Unlisted;
  std::vector<bool> isReduced(rank, listed.empty() && node.unlisted != None);
  if (node.unlisted == Spatial) {
    require(rank >= 2, "pool.rank", "the input needs a batch and channels, but has rank {}", rank);
    isReduced[0] = isReduced[1] = false;
  }
  for (const int axis : checkedAxes(listed, rank)) isReduced[axis] = true;
  return isReduced;
}

// The input as one group of terms for each output.
class Groups {
 public:
  Groups(const ReduceNode& node, Operands& io) : io_(io), x_(Source::of(io.input(0))), y_(Sink::of(io.output(0))) {
    const Tensor& x = io.input(0);
    const std::vector<bool> isReduced = reducedAxes(node, io.hasInput(1) ? integersOf(io.input(1)) : Shape(), x.rank());
    Shape kept = x.shape();
    Shape reduced = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) (isReduced[axis] ? kept : reduced)[axis] = 1;
    starts_ = {kept, rowMajorStrides(x.shape())};
    terms_ = {reduced, rowMajorStrides(x.shape())};
    if (x_.dtype == DType::Bool) x_.dtype = y_.dtype = DType::UInt8;
  }

  [[nodiscard]] Index size() const { return terms_.size(); }

  // Vectors run along each group if it is long and lies close together, else across the groups.
  // along(terms, one output); across(term, outputs), where term(i) is term i of each of those outputs.
  void reduce(FunctionRef<void(const Source&, const Sink&)> along,
              FunctionRef<void(FunctionRef<Source(Index)>, const Sink&)> across) const {
    if (size() >= 16 && (terms_[1] == 1 || y_.count < kMaxLanes)) return reduceEach(along);
    io_.workers().share(ceilDivide(y_.count, kChunk), static_cast<double>(size() * kChunk), [&](Range chunks) {
      const Index first = chunks.begin * kChunk;
      for (const Range part : chunksOf({first, std::min(chunks.count * kChunk, y_.count - first)}, kChunk)) {
        across([&](Index i) { return starts_.in(x_.shifted(terms_[i])).from(part.begin); }, y_.part(part));
      }
    });
  }

  void reduceEach(FunctionRef<void(const Source&, const Sink&)> along) const {
    io_.workers().share(y_.count, static_cast<double>(size() + 200), [&](Range part) {
      for (Index i = part.begin; i < part.end(); ++i) along(terms_.in(x_.shifted(starts_[i])), y_.part({i, 1}));
    });
  }

 private:
  Operands& io_;
  Source x_;
  Sink y_;
  Positions starts_;
  Positions terms_;
};

// `identity` is the result for no terms.
void foldGroups(Arithmetic operation, double identity, const Groups& groups) {
  groups.reduce([&](const Source& terms, const Sink& y) { fold(operation, terms, groups.size(), y); },
                [&](FunctionRef<Source(Index)> term, const Sink& y) {
                  convert({DType::Float64, &identity, 0}, y);
                  for (Index i = 0; i < groups.size(); ++i) combine(operation, {y.dtype, y.data}, term(i), y);
                });
}

// The sum is exact at a high enough precision, and the one division comes last.
void sumGroups(double divisor, const Groups& groups) {
  const Index n = groups.size();
  groups.reduce(
      [&](const Source& terms, const Sink& y) {
        roundOnce(y, [&]<class R>() {
          return [&](Range) { return sumAlong<R>(n, [&](Range part) { return R::load(terms, part); }) / divisor; };
        });
      },
      [&](FunctionRef<Source(Index)> term, const Sink& y) {
        roundOnce(y, [&]<class R>() {
          return [&](Range part) { return sumAcross<R>(n, [&](Index i) { return R::load(term(i), part); }) / divisor; };
        });
      });
}

template <int Rank, DType T>
struct OpReduceSum final : ReduceSumNode {
  void eval(Operands& io) const override {
    if (kFloatTypes.contains(T)) return sumGroups(1, {*this, io});
    foldGroups(Arithmetic::Add, 0, {*this, io});
  }
};

template <int Rank, DType T>
struct OpReduceMean final : ReduceMeanNode {
  void eval(Operands& io) const override {
    const Groups groups(*this, io);
    const Index n = groups.size();
    if constexpr (kFloatTypes.contains(T)) {
      sumGroups(static_cast<double>(n), groups);
    } else {
      if (n == 0) io.reportUnpredictable("mean.empty", "element 0 is the integer mean of nothing, and is set to 0");
      groups.reduceEach([&](const Source& terms, const Sink& y) {
        __int128_t sum = 0;
        for (Index i = 0; i < n; ++i) sum += terms.at<Storage<T>>(i);
        y.at<Storage<T>>(0) = static_cast<Storage<T>>(n == 0 ? 0 : sum / n);
      });
    }
  }
};

template <int Rank, DType T>
struct OpReduceMax final : ReduceMaxNode {
  void eval(Operands& io) const override { foldGroups(Arithmetic::Max, -HUGE_VAL, {*this, io}); }
};

template <int Rank, DType T>
struct OpReduceMin final : ReduceMinNode {
  void eval(Operands& io) const override { foldGroups(Arithmetic::Min, T == DType::Bool ? 1 : HUGE_VAL, {*this, io}); }
};

}  // namespace

void ReduceNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (v.hasInput(1)) checkedListLength(v.input(1), "axes");
  const std::optional<Shape> listed = v.hasInput(1) ? v.integers(1) : Shape();
  if (!x.hasRank()) return v.setOutput(0, x.dtype);
  if (!listed) return v.setOutput(0, x.dtype, unknownDims(keepDims ? x.rank() : Dim()));

  const std::vector<bool> isReduced = reducedAxes(*this, *listed, x.rank());
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!isReduced[axis] || keepDims) shape.push_back(isReduced[axis] ? 1 : x[axis]);
  }
  v.setOutput(0, x.dtype, shape);
}

GOLDREF_INSTANTIATE(ReduceMaxNode, OpReduceMax, Exact, AnyRank, kNumberTypes | DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReduceMeanNode, OpReduceMean, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)
GOLDREF_INSTANTIATE(ReduceMinNode, OpReduceMin, Exact, AnyRank, kNumberTypes | DTypeSet{DType::Bool})
GOLDREF_INSTANTIATE(ReduceSumNode, OpReduceSum, RoundedOnce, AnyRank, kFloatTypes | kWideIntegerTypes)

}  // namespace goldref
