// What the commands that have a target share.
#pragma once

#include "engine/status.hpp"
#include "tools/command.hpp"

namespace trnkit {

// The target differs from the source: rows were set aside, or validate found some.
inline constexpr int kTargetDiffers = 4;

// --to and --task.
void declare_target(Command& command, TargetOptions& target);

// Warns of rows and tables that an error policy set aside, and gives the exit status.
int report_rejections(const TaskStatus& status);

}  // namespace trnkit
