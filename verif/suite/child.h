// Another program, with all that it starts in turn. None of them outlives this object, or this process.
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
  // A pair of connected sockets.
  struct Link {
    Link();
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();

    int near = -1;
    int far = -1;
  };

  pid_t process_ = 0;
  Link channel_;
  Link lifeline_;
  std::string received_;
};

}  // namespace goldref
