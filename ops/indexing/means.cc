#include "ops/indexing/means.h"

#include <algorithm>
#include <utility>

#include "numeric/rounding.h"

namespace goldref {
namespace {

// A slice of the data, and all its updates.
struct Group {
  // The updates of one element of the slice.
  [[nodiscard]] Source updatesOf(Index element) const {
    return {updates.dtype, updates.addressOf(element), 1, starts.data()};
  }

  Source own;
  Source updates;
  std::span<const Index> starts;  // in the updates
};

// The sum is exact at a high enough precision, and the division comes last.
void averageFloats(const Group& group, const Sink& y) {
  const Index count = std::ssize(group.starts);
  roundOnce(y, [&]<class R>() {
    return [&](Range part) {
      const auto along = [&](Range terms) { return R::load(group.updatesOf(part.begin), terms); };
      const auto across = [&](Index i) { return R::load(group.updates.shifted(group.starts[i]), part); };
      const R sum = part.count == 1 ? sumAlong<R>(count, along) : sumAcross<R>(count, across);
      return (R::load(group.own, part) + sum) / static_cast<double>(count + 1);
    };
  });
}

template <class Integer>
void averageIntegers(const Group& group, const Sink& y) {
  const Index count = std::ssize(group.starts);
  for (Index element = 0; element < y.count; ++element) {
    const Source updates = group.updatesOf(element);
    __int128_t sum = group.own.at<Integer>(element);  // NOLINT(bugprone-signed-char-misuse): a number
    for (Index i = 0; i < count; ++i) sum += updates.at<Integer>(i);
    y.at<Integer>(element) = static_cast<Integer>((sum < 0 ? sum - count : sum) / (count + 1));
  }
}

}  // namespace

void averageSlices(const Workers& workers, const Tensor& x, const Tensor& updates, const AddressedSlices& slices,
                   Tensor& y) {
  std::vector<std::pair<Index, Index>> moves;  // where each update goes, and where it starts
  slices.forEachBatch(Workers::callerOnly(), [&](Range batch, const Index* offsets) {
    for (Index i = 0; i < batch.count; ++i) moves.emplace_back(offsets[i], (batch.begin + i) * slices.size);
  });
  std::ranges::sort(moves);
  Shape starts;
  std::vector<Range> groups;  // of moves
  for (Index i = 0; i < std::ssize(moves); ++i) {
    starts.push_back(moves[i].second);
    if (i == 0 || moves[i].first != moves[i - 1].first) groups.push_back({i, 0});
    ++groups.back().count;
  }

  auto* average = averageFloats;
  visitDType<kIntegerTypes>(x.dtype(), [&]<DType T>(DTypeTag<T>) { average = averageIntegers<Storage<T>>; });
  workers.share(std::ssize(groups), 200 + 4 * static_cast<double>(slices.size), [&](Range share) {
    for (const Range group : std::span(groups).subspan(share.begin, share.count)) {
      const Index target = moves[group.begin].first;
      average({Source::of(x, target), Source::of(updates), std::span(starts).subspan(group.begin, group.count)},
              Sink::of(y).part({target, slices.size}));
    }
  });
}

}  // namespace goldref
