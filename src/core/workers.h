#pragma once

#include <memory>

#include "core/function_ref.h"
#include "core/shape.h"

namespace goldref {

inline constexpr int kMaxThreads = 1024;

// While it lives, long loops that this thread starts call `beat` on it now and then. An exception from that ends the
// loop.
class Heartbeat {
 public:
  explicit Heartbeat(FunctionRef<void()> beat);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  static void beatOnThisThread();

 private:
  FunctionRef<void()> beat_;
  const Heartbeat* outer_;
};

// Threads that share out loops. Several callers may use one Workers at once.
class Workers {
 public:
  // `threads` counts the caller; 0 means one per available CPU.
  explicit Workers(int threads);
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  static const Workers& callerOnly();

  [[nodiscard]] int threads() const { return threads_; }

  // Calls `body` on disjoint ranges that cover [0, count), and rethrows the first exception. `cyclesPerItem` is a
  // rough cost, which keeps short loops on the calling thread.
  void share(Index count, double cyclesPerItem, FunctionRef<void(Range)> body) const;

 private:
  struct Pool;

  int threads_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace goldref
