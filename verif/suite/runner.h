// Runs cases on a system under test, several at a time.
#pragma once

#include "core/workers.h"
#include "verif/suite/result.h"
#include "verif/suite/systems.h"

namespace goldref {

class Runner {
 public:
  // 0 jobs is one for each CPU. Each job keeps its system from run to run.
  Runner(Subject subject, int jobs);

  // `take` gets each result as it comes, one at a time. `tick` is called now and then on any thread, and may throw.
  void run(const std::vector<Path>& cases, FunctionRef<void(CaseResult)> take, FunctionRef<void()> tick);

 private:
  [[nodiscard]] CaseResult resultOf(System& system, const Path& folder, FunctionRef<void()> tick) const;

  Subject subject_;
  Workers workers_;
  std::vector<std::unique_ptr<System>> systems_;
};

}  // namespace goldref
