#pragma once

#include "numeric/rounding.h"

namespace goldref {

// The LogSoftmax of a row that is not empty: x - max - log(1 + the sum without one largest term), which keeps a tail
// of any size.
template <Reals R>
class LogProbabilities {
 public:
  LogProbabilities(const Source& x, Index count);

  // Adding 0 makes every exact zero positive.
  R operator()(Range range) const { return R::load(x_, range) - top_ + 0 - logSum_; }

 private:
  LogProbabilities(const Source& x, Index count, Index largest);

  Source x_;
  R top_;
  R logSum_;
};

void logSoftmax(const Source& x, const Sink& y);

}  // namespace goldref
