// What the stages of a replay share, for as long as one connection to the target lasts.
#pragma once

#include <chrono>

#include "engine/replay.hpp"

namespace trnkit {

class ReplayTask {
 public:
  // Opens the target.
  ReplayTask(Source& source, const ReplayOptions& options, Mapper& mapper, Target& target);

  Source& source;
  const ReplayOptions& options;
  Mapper& mapper;
  Target& target;
  Observer& observer;

  // Set when a run fails inside a transaction, to that one's commit, if whole transactions before
  // it are lost with it. A run that starts with it set ends there.
  std::optional<Lsn> failing_commit;

  TaskState& state() { return state_; }
  const Ledger& ledger() const { return ledger_; }
  DecodeOptions decode_options() const { return state_.shaping().decode_options(mapper); }

  // Commits what the target has taken, with the state.
  void commit();

  // Hears of updates that the target has committed by itself.
  void committed(const Ledger& updates);

  // Reports, unless that was done within the last second.
  void report_now_and_then();

  // Waits for the last commit, and reports.
  TaskStatus sync();

 private:
  TaskStatus status(bool with_lag);

  Ledger ledger_;  // as far as it is known to be committed
  Ledger last_updates_;
  TaskState state_;
  std::map<std::string, u64> rejections_;
  std::chrono::steady_clock::time_point next_report_;
};

// A table's scan with the mappings applied.
class MappedScan : public TableScan {
 public:
  MappedScan(std::unique_ptr<TableScan> scan, Mapper& mapper)
      : scan_(std::move(scan)), mapper_(mapper), rows_(scan_->parts()) {}

  size_t parts() const override { return rows_.size(); }
  ChangeBatch read(size_t part) const override;

  // Of parts that have been read.
  u64 rows(size_t first_part, size_t end_part) const;

 private:
  std::unique_ptr<TableScan> scan_;
  Mapper& mapper_;
  mutable std::vector<u32> rows_;
};

// Loads the tables that are not ready from a snapshot at the position. False if it was stopped.
bool load_tables(ReplayTask& task, Snapshot& snapshot);

// Applies changes from the position on. False if it ended because a table must be loaded anew.
bool apply_changes(ReplayTask& task);

}  // namespace trnkit
