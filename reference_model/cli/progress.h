#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string_view>

namespace goldref::cli {

// One line on a terminal, which appears once the work has taken a while and is gone when it ends.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(std::string_view what, std::size_t done, std::size_t total) {
    if (!isTerminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::milliseconds(100);
    isShown_ = true;
    fmt::print(stderr, "\r\x1b[K{} {} of {} ({}%)", what, done + 1, total, 100 * done / total);
  }

  void clear() {
    if (std::exchange(isShown_, false)) std::ignore = std::fputs("\r\x1b[K", stderr);
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool isTerminal_ = isatty(STDERR_FILENO) != 0;
  bool isShown_ = false;
  Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(300);
};

}  // namespace goldref::cli
