#include "verif/suite/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

namespace goldref {
namespace {

constexpr int kChannel = 3;
constexpr int kTickMilliseconds = 50;

[[noreturn]] void failToStart(const std::string& program, int error) {
  fail(Status::BadInput, "test.start", "cannot start '{}': {}", program, std::generic_category().message(error));
}

int spawn(pid_t& process, const std::vector<std::string>& arguments, const Path& log, int channel) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, kChannel);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = const_cast<char*>(arguments[i].c_str());
  const int error = posix_spawnp(&process, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Child::Child(const std::vector<std::string>& arguments, const Path& log) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) failToStart(arguments[0], errno);
  const int error = spawn(process_, arguments, log, ends[1]);
  close(ends[1]);
  channel_ = ends[0];
  if (error == 0) return;
  close(channel_);
  failToStart(arguments[0], error);
}

// It has not been reaped yet, so its group's number cannot have gone to another.
Child::~Child() {
  kill(-process_, SIGKILL);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
  close(channel_);
}

// If it has died, `await` says so.
void Child::send(const std::string& line) const { ::send(channel_, line.data(), line.size(), MSG_NOSIGNAL); }

Child::Event Child::await(double seconds, FunctionRef<void()> tick) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  // Its end of the channel closes just before it exits, unless it has closed it earlier or handed it on.
  for (int closedTicks = 0; std::chrono::duration<double>(Clock::now() - start).count() < seconds; tick()) {
    if (const std::size_t end = received_.find('\n'); end != std::string::npos) {
      Event event{Event::Kind::Line, 0, received_.substr(0, end)};
      received_.erase(0, end + 1);
      return event;
    }
    std::array<char, 4096> buffer{};
    if (pollfd request{channel_, POLLIN, 0}; closedTicks > 0) {
      usleep(std::min(50 * closedTicks++, 1000 * kTickMilliseconds));
    } else if (poll(&request, 1, kTickMilliseconds) > 0) {
      const ssize_t count = read(channel_, buffer.data(), buffer.size());
      received_.append(buffer.data(), std::max<ssize_t>(count, 0));
      if (count > 0) continue;
      closedTicks = 1;
    }
    siginfo_t ending{};
    waitid(P_PID, process_, &ending, WEXITED | WNOHANG | WNOWAIT);
    if (ending.si_pid != 0)
      return {ending.si_code == CLD_EXITED ? Event::Kind::Exit : Event::Kind::Signal, ending.si_status};
  }
  return {Event::Kind::Timeout};
}

}  // namespace goldref
