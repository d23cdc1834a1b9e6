#include "tools/follow_arguments.hpp"

#include <chrono>
#include <csignal>

#include "base/error.hpp"

namespace trnkit {
namespace {

std::atomic<bool> stop_was_signalled = false;

// A second signal ends the process at once, unless it is an echo: `timeout` sends each twice.
void on_stop_signal(int number) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kLongestEcho = std::chrono::milliseconds(250);
  static std::atomic<Clock::time_point> first = Clock::time_point::max();
  Clock::time_point earlier = Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  if (!first.compare_exchange_strong(earlier, now) && now - earlier > kLongestEcho) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  stop_was_signalled = true;
}

}  // namespace

void FollowArguments::declare(Command& command) {
  command.flag("--follow", follow.enabled, "Wait for new log backups; Ctrl-C stops cleanly");
  command.option("--poll", "SECONDS", follow.poll_seconds,
                 "How often to look for them (default: 2)");
}

FollowOptions FollowArguments::apply() const {
  if (!(follow.poll_seconds >= 0.01 && follow.poll_seconds <= 86400)) {
    throw UsageError("--poll takes from 0.01 to 86400 seconds");
  }
  if (follow.enabled) {
    struct sigaction action = {};
    action.sa_handler = on_stop_signal;
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
  }
  return {follow.enabled, follow.poll_seconds, &stop_was_signalled};
}

void declare_state(Command& command, SourceOptions& source) {
  command.option("--state", "DIR", source.state_folder,
                 "Keep changed pages here, so that a restart reads only new log");
}

}  // namespace trnkit
