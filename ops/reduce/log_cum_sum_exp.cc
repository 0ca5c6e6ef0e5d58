// A prefix's result is m + log(1 + t), where m is its largest term and t the sum of e^(x - m) over the others. By
// Lindemann-Weierstrass that is irrational unless only one term is finite, and then every step is exact. So the last
// tier ends. Each tier passes over a row once at most, so the time is linear.
#include <array>
#include <cmath>
#include <deque>
#include <map>
#include <vector>

#include "numeric/convert.h"
#include "numeric/rounding.h"
#include "ops/op.h"
#include "ops/reduce/nodes.h"

namespace goldref {
namespace {

// Up to a chunk of rows that lie side by side.
struct Rows {
  Source first;  // element of each
  Index count;
  Index step;  // between the elements of one
};

// Catches up on demand, and only moves forward.
template <Reals R>
class Prefixes {
 public:
  explicit Prefixes(const Rows& rows) : rows_(rows), largest_(rows.count, -HUGE_VAL) {}

  R through(Index place) {
    for (; next_ <= place; ++next_) add(rows_.first.shifted(next_ * rows_.step));
    return load(largest_.data()) + log1p(tail_);
  }

 private:
  [[nodiscard]] R load(const double* numbers) const { return R::load({DType::Float64, numbers}, {0, rows_.count}); }

  void add(const Source& terms) {
    std::array<double, kChunk> lower;
    std::array<double, kChunk> upper;
    std::array<double, kChunk> rises;  // negative if the term takes the lead
    widen(terms, rows_.count, lower.data());
    for (Index i = 0; i < rows_.count; ++i) {
      const bool leads = lower[i] > largest_[i] || std::isnan(lower[i]);
      if (leads) std::swap(lower[i], largest_[i]);
      // A largest term that is not finite is the result, so its tail is made 0.
      const bool isFinite = std::isfinite(largest_[i]);
      lower[i] = isFinite ? lower[i] : -HUGE_VAL;
      upper[i] = isFinite ? largest_[i] : 0;
      rises[i] = leads || !isFinite ? -1 : 1;
    }
    const R power = exp(load(lower.data()) - load(upper.data()));
    tail_ = tail_ * ifNegative(load(rises.data()), power, 1) + power;
  }

  Rows rows_;
  Index next_ = 0;
  std::vector<double> largest_;
  R tail_ = 0;
};

// The slower tiers of one row.
class SecondLook {
 public:
  explicit SecondLook(const Rows& row) : row_(row), doubled_(row) {}

  void write(Index place, const Sink& out) {
    Undecided undecided(out);
    if (out.dtype != DType::Float64) undecided.refine<Balls<2>>([&](Range) { return doubled_.through(place); });
    std::size_t attempt = 0;
    undecided.escalate([&] {
      if (attempt == enclosed_.size()) enclosed_.emplace_back(row_);
      undecided.refine<Intervals>([&](Range) { return enclosed_[attempt].through(place); });
      ++attempt;
    });
  }

 private:
  Rows row_;
  Prefixes<Balls<2>> doubled_;
  std::deque<Prefixes<Intervals>> enclosed_;  // at each precision
};

// `out` lies as the rows do.
template <Reals First>
void roundPrefixes(const Rows& rows, Index length, const Sink& out) {
  Prefixes<First> prefixes(rows);
  std::map<Index, SecondLook> secondLooks;
  std::array<Index, kChunk> undecided;
  for (Index place = 0; place < length; ++place) {
    const Sink results = out.part({place * rows.step, rows.count});
    const Index count = prefixes.through(place).roundInto(results, undecided.data());
    for (const Index i : std::span(undecided).first(count)) {
      const Rows row{rows.first.from(i), 1, rows.step};
      secondLooks.try_emplace(i, row).first->second.write(place, results.part({i, 1}));
    }
    if (place % kChunk == 0) Heartbeat::beatOnThisThread();
  }
}

void logCumSumExp(const LogCumSumExpNode& node, Operands& io) {
  static constexpr std::array kSwapped{1, 0, 2};
  const Tensor& input = io.input(0);
  const int axis = wrapAxis(node.axis, input.rank());
  const AxisSplit split = splitAround(input.shape(), axis, axis + 1);
  const Tensor x = transposed(io.workers(), input.reshaped({split.outer, split.length, split.inner}), kSwapped);
  Tensor y(x.dtype(), x.shape());
  const Index rowCount = split.outer * split.inner;
  const auto round = x.dtype() == DType::Float64 ? roundPrefixes<Balls<2>> : roundPrefixes<Balls<1>>;
  io.workers().share(rowCount, 30 * static_cast<double>(split.length), [&](Range share) {
    for (const Range rows : chunksOf(share, kChunk))
      round({Source::of(x, rows.begin), rows.count, rowCount}, split.length, Sink::of(y).part(rows));
  });
  io.setOutput(0, transposed(io.workers(), y, kSwapped).reshaped(input.shape()));
}

template <int Rank, DType T>
struct OpLogCumSumExp final : LogCumSumExpNode {
  void eval(Operands& io) const override { logCumSumExp(*this, io); }
};

}  // namespace

void LogCumSumExpNode::checkTensorAttributes(Validation& v) const {
  const TensorInfo& x = v.input(0);
  if (x.hasRank()) checkedAxis(axis, x.rank());
  v.setOutput(0, x.dtype, x.shape);
}

GOLDREF_INSTANTIATE(LogCumSumExpNode, OpLogCumSumExp, RoundedOnce, AnyRank, kFloatTypes)

}  // namespace goldref
