#pragma once

#include <cfenv>

namespace goldref {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the host program has
// set. Afterwards the host has its modes and its exception flags back.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&host_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&host_); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
  std::fenv_t host_{};
};

// Calls code of the host's, which may change the modes, and takes them back. Reading them is much the cheaper.
template <class Callback>
void callOut(const Callback& callback) {
  callback();
  const volatile double tiny = 0x1p-1074;
  const volatile double one = 1;
  const bool isDefault = tiny * 2 != 0 && one + tiny == 1 && one - tiny == 1;
  if (!isDefault) std::fesetenv(FE_DFL_ENV);
}

}  // namespace goldref
