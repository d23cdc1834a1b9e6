// The options of runs that go on, or are run again.
#pragma once

#include "engine/follow.hpp"
#include "tools/command.hpp"

namespace trnkit {

// --follow and --poll.
struct FollowArguments {
  void declare(Command& command);

  // With --follow, the first SIGINT or SIGTERM from now on asks for a stop, and a second kills.
  FollowOptions apply() const;

  FollowOptions follow;
};

// --state.
void declare_state(Command& command, SourceOptions& source);

}  // namespace trnkit
