#include "tools/follow_arguments.hpp"

#include <csignal>

#include "base/error.hpp"

namespace trnkit {
namespace {

std::atomic<bool> stop_was_signalled = false;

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
    action.sa_handler = [](int) { stop_was_signalled = true; };
    action.sa_flags = SA_RESTART | SA_RESETHAND;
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
