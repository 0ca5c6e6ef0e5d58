// What can be put under test: goldref itself, a command, or a Python backend.
#pragma once

#include <memory>

#include "core/function_ref.h"
#include "goldref/options.h"
#include "verif/suite/cases.h"

namespace goldref {

struct Subject {
  [[nodiscard]] bool isGoldref() const { return command.empty() && backend.empty(); }
  [[nodiscard]] std::string name() const;

  std::string command = {};
  std::string backend = {};
  std::string python = {};
  double timeout = 60;  // seconds for a data set
  Options options = {};
};

// What it made of one data set.
struct Answer {
  enum class Kind : std::uint8_t {
    Outputs,
    Garbled,      // outputs that cannot be read
    Invalid,      // it says that the model is
    Unsupported,  // and so here
    Refused,      // it says neither, but goes on working
    Failed,       // a command's other exit statuses
    Crashed,
    TimedOut,
  };

  Kind kind;
  std::string message = {};
  std::vector<ValueInfo> declared = {};
  std::vector<Value> outputs = {};
};

// For one thread at a time.
class System {
 public:
  virtual ~System() = default;

  // Calls `tick` now and then, which may throw. Throws itself if the case cannot be read, or the system not started.
  virtual Answer run(const CaseFolder& testCase, const Path& dataSet, FunctionRef<void()> tick) = 0;
};

std::unique_ptr<System> systemFor(const Subject& subject);

}  // namespace goldref
