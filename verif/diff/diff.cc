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

  std::set<ValueId> banned;
  Walked best = walkWithout(banned);
  for (const bool areGuesses : {true, false}) {
    std::set<ValueId> doubtful = banned;
    for (const FailedPair& pair : best.failed) {
      if (areGuesses ? pair.isGuessed : pair.isFollowedByFault) doubtful.insert(pair.b);
    }
    if (doubtful == banned) continue;

    // Merely passing inside a larger region proves nothing, since more rounding can hide a small fault.
    Walked again = walkWithout(doubtful);
    const std::size_t before = banned.size();
    for (const FailedPair& pair : best.failed) {
      const bool hasReason = pair.isFollowedByFault || again.passedInFirst.contains(pair.a);
      if (hasReason && again.passedInside.contains(pair.b)) banned.insert(pair.b);
    }
    if (banned.size() > before) best = banned == doubtful ? std::move(again) : walkWithout(banned);
  }
  return std::move(best.findings);
}

}  // namespace goldref
