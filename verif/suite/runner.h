// Runs cases on a system under test, several at a time.
#pragma once

#include "verif/suite/result.h"
#include "verif/suite/systems.h"

namespace goldref {

class Runner {
 public:
  // 0 jobs is one for each CPU. Each job keeps its system from run to run.
  Runner(Subject subject, int jobs);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  // `take` gets each result as it comes, one at a time. `tick` is called now and then on this thread, and may throw.
  void run(const std::vector<Path>& cases, FunctionRef<void(CaseResult&)> take, FunctionRef<void()> tick);

 private:
  [[nodiscard]] CaseResult resultOf(System& system, const Path& folder, FunctionRef<void()> tick) const;

  Subject subject_;
  std::vector<std::unique_ptr<System>> systems_;
};

}  // namespace goldref
