#pragma once

#include <atomic>

#include "core/workers.h"

namespace goldref {

// Hands out the tasks below `count` one at a time, for those that take very different times. No two threads are the
// same `job` at once. After an exception, no further task starts.
inline void forEachTask(const Workers& workers, Index count, FunctionRef<void(Index job, Index task)> run) {
  constexpr double kWorthAThread = 1e9;
  std::atomic<Index> next = 0;
  workers.share(std::min<Index>(workers.threads(), count), kWorthAThread, [&](Range jobs) {
    try {
      for (Index task = next++; task < count; task = next++) run(jobs.begin, task);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace goldref
