// What the commands that have a target, or follow, share.
#pragma once

#include "engine/follow.hpp"
#include "engine/status.hpp"
#include "tools/command.hpp"

namespace trnkit {

// The target differs from the source: rows were set aside, or validate found some.
inline constexpr int kTargetDiffers = 4;

// --to and --task.
void declare_target(Command& command, TargetOptions& target);

// --follow and --poll.
struct FollowArguments {
  void declare(Command& command);

  // With --follow, the first SIGINT or SIGTERM from now on asks for a stop, and a second kills.
  FollowOptions apply() const;

  FollowOptions follow;
};

// --state.
void declare_state(Command& command, SourceOptions& source);

// The message with *** for the password of any URL among the arguments. A URL in the wrong place
// is quoted as a path or an unknown argument.
std::string without_passwords(std::string message, const std::vector<std::string>& arguments);

// A table for people: the first column to the left, the others to the right.
std::string aligned_columns(const std::vector<std::vector<std::string>>& rows);

// Warns of rows and tables that an error policy set aside, and gives the exit status.
int report_rejections(const TaskStatus& status);

}  // namespace trnkit
