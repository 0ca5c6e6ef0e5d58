#pragma once

namespace goldref::cli {

// While it lives, Ctrl-C and the like only take note, so that the stack can unwind and remove its files. When it
// goes, the signal takes effect. A second one does at once.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // Throws if a signal has come.
  static void check();
};

}  // namespace goldref::cli
