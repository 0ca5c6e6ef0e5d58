#pragma once

#include <stop_token>

#include "core/function_ref.h"
#include "goldref/tensor.h"

namespace goldref {

// Hands out the tasks below `count` one at a time, to `jobs` threads or else one for each CPU. Meanwhile the caller's
// thread calls `tick` now and then. After an exception from either, no task starts and those that run are asked to
// stop.
void forEachTask(int jobs, Index count, FunctionRef<void(int job, Index task, const std::stop_token&)> run,
                 FunctionRef<void()> tick);

}  // namespace goldref
