#include "core/workers.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>

#include "core/fail.h"
#include "core/float_environment.h"

namespace goldref {
namespace {

constexpr double kCyclesWorthATask = 30'000;
constexpr double kCyclesBetweenBeats = 1e8;
constexpr Index kTasksPerThread = 8;

thread_local const Heartbeat* heartbeat = nullptr;

int availableCpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

// One loop. The caller waits for its tasks only, not for a helper that wakes late and finds none.
struct Loop {
  Loop(Index itemCount, Index taskCount, bool longLoop, FunctionRef<void(Range)> loopBody)
      : items(itemCount), tasks(taskCount), isLong(longLoop), body(loopBody), unfinished(taskCount) {}

  void work() {
    for (Index task = next++; task < tasks; task = next++) {
      const Index begin = task * (items / tasks) + std::min(task, items % tasks);
      try {
        if (isLong && !failed) Heartbeat::beatOnThisThread();
        if (!failed) body({begin, items / tasks + (task < items % tasks ? 1 : 0)});
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
      --unfinished;
    }
  }

  Index items;
  Index tasks;
  bool isLong;
  FunctionRef<void(Range)> body;
  std::atomic<Index> next = 0;
  std::atomic<Index> unfinished;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
};

}  // namespace

Heartbeat::Heartbeat(FunctionRef<void()> beat) : beat_(beat), outer_(std::exchange(heartbeat, this)) {}
Heartbeat::~Heartbeat() { heartbeat = outer_; }

void Heartbeat::beatOnThisThread() {
  if (heartbeat != nullptr) heartbeat->beat_();
}

struct Workers::Pool {
  std::once_flag started;
  std::unique_ptr<Eigen::ThreadPool> helpers;  // started by the first long loop, so small models start no thread
  pid_t owner = 0;
};

Workers::Workers(int threads) : threads_(threads == 0 ? availableCpus() : threads), pool_(std::make_unique<Pool>()) {
  if (threads < 0 || threads > kMaxThreads) {
    fail(Status::BadInput, "usage.threads", "the thread count {} is not between 0 and {}", threads, kMaxThreads);
  }
}

Workers::~Workers() {
  // A forked child has none of the threads that the pool would wait for.
  if (pool_->owner != getpid()) std::ignore = pool_->helpers.release();
}

const Workers& Workers::callerOnly() {
  static const Workers workers(1);
  return workers;
}

void Workers::share(Index count, double cyclesPerItem, FunctionRef<void(Range)> body) const {
  if (count == 0) return;
  const auto tasksOf = [&](double cycles) {
    return static_cast<Index>(static_cast<double>(count) * std::min(1.0, cyclesPerItem / cycles));
  };
  const Index shared = threads_ == 1 ? 1 : std::min(tasksOf(kCyclesWorthATask), kTasksPerThread * threads_);
  const Index beats = tasksOf(kCyclesBetweenBeats);
  const Index tasks = std::max(shared, beats);
  if (tasks < 2) return body({0, count});

  const auto loop = std::make_shared<Loop>(count, tasks, beats > 1, body);
  if (threads_ > 1) {
    std::call_once(pool_->started, [&] {
      pool_->helpers = std::make_unique<Eigen::ThreadPool>(threads_ - 1);
      pool_->owner = getpid();
    });
  }
  for (Index helper = 1; helper < std::min<Index>(threads_, tasks) && pool_->owner == getpid(); ++helper) {
    pool_->helpers->Schedule([loop] {
      const DefaultFloatEnvironment environment;
      loop->work();
    });
  }
  loop->work();
  while (loop->unfinished != 0) std::this_thread::yield();
  if (loop->error) std::rethrow_exception(std::exchange(loop->error, nullptr));
}

}  // namespace goldref
