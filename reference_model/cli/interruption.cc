#include "cli/interruption.h"

#include <array>
#include <atomic>
#include <csignal>
#include <tuple>

#include "core/fail.h"

namespace goldref::cli {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received = 0;

// A signal that the caller ignores, as nohup does, stays ignored.
void handleSignalsWith(void (*handler)(int)) {
  for (const int signal : kSignals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

Interruption::Interruption() {
  handleSignalsWith([](int signal) { received = signal; });
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // so that a file past the size limit is an error like a full disk
}

Interruption::~Interruption() {
  handleSignalsWith(SIG_DFL);
  if (received != 0) std::ignore = std::raise(received);
}

void Interruption::check() {
  if (received != 0) fail(Status::Interrupted, "run.interrupted", "a signal ended the run");
}

}  // namespace goldref::cli
