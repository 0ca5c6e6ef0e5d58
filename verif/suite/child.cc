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
constexpr int kLifeline = 4;
constexpr int kTickMilliseconds = 50;

// Nothing is written to the lifeline, so the reading ends only when goldref does, even if it is killed.
constexpr auto kWatchdog = R"((read -r _ <&4; kill -9 0) 3>&- & exec "$@" 4<&-)";

[[noreturn]] void failToStart(const std::string& program, int error) {
  fail(Status::BadInput, "test.start", "cannot start '{}': {}", program, std::generic_category().message(error));
}

int spawn(pid_t& process, std::vector<std::string> arguments, const Path& log, int channel, int lifeline) {
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", kWatchdog, "sh"});
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, kChannel);
  posix_spawn_file_actions_adddup2(&actions, lifeline, kLifeline);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  const int error = posix_spawn(&process, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Child::Link::Link() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) failToStart("a process", errno);
  near = ends[0];
  far = fcntl(ends[1], F_DUPFD_CLOEXEC, kLifeline + 1);  // out of the way of the numbers that it is to get
  close(ends[1]);
}

Child::Link::~Link() {
  close(near);
  close(far);
}

Child::Child(const std::vector<std::string>& arguments, const Path& log) {
  if (const int error = spawn(process_, arguments, log, channel_.far, lifeline_.far); error != 0)
    failToStart(arguments[0], error);
  close(std::exchange(channel_.far, -1));
}

// It has not been reaped yet, so its group's number cannot have gone to another.
Child::~Child() {
  kill(-process_, SIGKILL);
  while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// If it has died, `await` says so.
void Child::send(const std::string& line) const { ::send(channel_.near, line.data(), line.size(), MSG_NOSIGNAL); }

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
    if (pollfd request{channel_.near, POLLIN, 0}; closedTicks > 0) {
      usleep(std::min(50 * closedTicks++, 1000 * kTickMilliseconds));
    } else if (poll(&request, 1, kTickMilliseconds) > 0) {
      const ssize_t count = read(channel_.near, buffer.data(), buffer.size());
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
