// Keeps a target equal to a database: loads a base, applies the changes, and resumes.
#pragma once

#include "apply/mapping/task_settings.hpp"
#include "engine/follow.hpp"
#include "engine/status.hpp"

namespace trnkit {

struct ReplayOptions {
  // The rest of it, such as the SQL options, comes from the fields below.
  TargetOptions target;
  std::function<std::unique_ptr<Target>(const TargetOptions&, const Services&)> open = open_target;

  DecodeOptions decode;  // which tables; its LOB limit gives way to that of `settings`
  std::string mappings;  // the text of a DMS table-mappings file
  std::string srid = "stored";
  TaskSettings settings;

  // `from` is where a new task loads, or with `load` false where it starts. A resume ignores it.
  Window window;
  bool load = true;
  FollowOptions follow;

  // What a resume may do that it would otherwise refuse.
  bool database_was_named = false;
  bool add_tables = false;
  bool forget_tables = false;
  std::vector<std::string> reload;  // SCHEMA.TABLE or TABLE, with *
  bool restart = false;             // load all anew, from the newest base

  // Hears the committed state now and then, and whenever the target has caught up.
  std::function<void(const TaskStatus&)> report;
};

// Throws Error. What was committed before stays, and the same call goes on from there.
TaskStatus replay(Source& source, const ReplayOptions& options);

// The script of plan_script for the tables as they are at the end of the window.
std::string plan_replay(Source& source, const ReplayOptions& options);

}  // namespace trnkit
