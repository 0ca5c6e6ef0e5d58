#include "verif/jobs.h"

#include <atomic>
#include <future>

#include "core/float_environment.h"
#include "core/workers.h"

namespace goldref {

void forEachTask(int jobs, Index count, FunctionRef<void(int, Index, const std::stop_token&)> run,
                 FunctionRef<void()> tick) {
  std::atomic<Index> next = 0;
  std::stop_source stop;
  std::exception_ptr first;
  const auto guarded = [&](FunctionRef<void()> work) {
    try {
      work();
    } catch (...) {
      if (stop.request_stop()) first = std::current_exception();
    }
  };
  const auto work = [&](int job) {
    const DefaultFloatEnvironment environment;
    for (Index task = next++; task < count && !stop.stop_requested(); task = next++)
      guarded([&] { run(job, task, stop.get_token()); });
  };
  std::vector<std::future<void>> threads;
  guarded([&] {
    const Index wanted = std::min<Index>(Workers(jobs).threads(), count);
    for (int job = 0; job < wanted; ++job) threads.push_back(std::async(std::launch::async, work, job));
    for (const std::future<void>& thread : threads) {
      while (thread.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) tick();
    }
  });
  threads.clear();  // which waits for them
  if (first) std::rethrow_exception(first);
}

}  // namespace goldref
