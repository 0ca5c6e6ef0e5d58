// Another program, with all that it starts in turn.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "io/files.h"

namespace goldref {

class Child {
 public:
  struct Event {
    enum class Kind : std::uint8_t { Line, Exit, Signal, Timeout } kind;
    int number = 0;  // the exit status, or the signal
    std::string line = {};
  };

  // It appends what it prints to `log`. Lines go both ways through its descriptor 3.
  Child(const std::vector<std::string>& arguments, const Path& log);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send(const std::string& line) const;

  // Calls `tick` now and then, which may throw.
  Event await(double seconds, FunctionRef<void()> tick);

 private:
  pid_t process_ = 0;
  int channel_ = -1;
  std::string received_;
};

}  // namespace goldref
