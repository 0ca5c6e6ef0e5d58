#include "verif/diff/diff.h"

#include <algorithm>

#include "core/float_environment.h"
#include "verif/diff/walk.h"

namespace goldref {

Differ::Differ(Graph a, Graph b, Overrides overrides, int threads)
    : a_(std::move(a)), b_(std::move(b)), overrides_(std::move(overrides)), workers_(threads) {
  overrides_.requireOperatorsIn(b_);
}

// A converter may move a factor from one node to the next, and a guess may pair the wrong tensors. Either looks like a
// fault, until the pair is left out.
Findings Differ::diff(const std::vector<NamedValue>& feeds, const ProgressCallback& progress) const {
  const DefaultFloatEnvironment environment;
  const Replay a(a_, feeds, workers_);
  const FeedsOfSecond second = feedsOfSecond(a_, b_, feeds, workers_);
  const Replay b(b_, second.values, workers_);
  const auto walkWithout = [&](const std::set<ValueId>& banned) {
    return walk({a, b, second.pairs, overrides_, banned, progress});
  };

  Walked first = walkWithout({});
  std::set<ValueId> doubtful;
  for (const FailedPair& pair : first.failed) {
    if (pair.isGuessed || pair.isFollowedByFault) doubtful.insert(pair.b);
  }
  if (doubtful.empty()) return std::move(first.findings);

  // Merely passing inside a larger region proves nothing, since more rounding can hide a small fault.
  Walked again = walkWithout(doubtful);
  std::set<ValueId> cleared;
  for (const FailedPair& pair : first.failed) {
    const bool hasReason = pair.isFollowedByFault || again.passedInFirst.contains(pair.a);
    if (doubtful.contains(pair.b) && hasReason && again.passedInside.contains(pair.b)) cleared.insert(pair.b);
  }
  if (cleared.empty()) return std::move(first.findings);
  return cleared == doubtful ? std::move(again.findings) : walkWithout(cleared).findings;
}

}  // namespace goldref
