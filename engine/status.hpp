// How far a task has come.
#pragma once

#include "engine/source.hpp"
#include "engine/task_state.hpp"

namespace trnkit {

struct TaskLag {
  Lsn log_end;
  double seconds = 0;  // from the last commit in the target to the last in the input
  bool caught_up = false;
};

struct TaskStatus {
  std::string task;
  std::string database;
  TaskPosition position;
  std::vector<TableState> tables;  // by name
  std::map<std::string, u64> rejections;
  std::vector<std::string> suspended;
  std::optional<TaskLag> lag;

  bool loaded() const;
  u64 rejected_rows() const;
};

TaskStatus status_of(const std::string& task, const Ledger& ledger);
TaskLag lag_behind(Source& source, Lsn position);

// Reads a target's status, also while a replay runs. Throws UsageError if it has no such task.
TaskStatus read_status(Target& target, const std::string& task);

}  // namespace trnkit
