#include "engine/status.hpp"

#include <algorithm>

#include "apply/sql/writer.hpp"

namespace trnkit {
namespace {

// In seconds, on one clock for the whole log if its offsets are known.
double seconds_of(const CommitTime& time) {
  return static_cast<double>(time.local.ticks) / LogTime::kTicksPerSecond -
         time.offset.value_or(0) * 60;
}

}  // namespace

bool TaskStatus::loaded() const {
  return std::ranges::count(tables, TableState::Stage::ready, &TableState::stage) ==
         std::ssize(tables);
}

u64 TaskStatus::rejected_rows() const {
  u64 total = 0;
  for (const auto& [table, rows] : rejections) {
    total += rows;
  }
  return total;
}

TaskStatus status_of(const std::string& task, const Ledger& ledger) {
  const TaskState state(ledger);
  TaskStatus status = {.task = task, .database = state.database(), .position = state.position};
  for (auto [id, table] : state.tables()) {
    for (const auto& [slice, rows] : table.slices) {
      table.loaded += rows;
    }
    if (ledger.contains(entry_name(Rejections::kSuspended, id))) {
      status.suspended.push_back(table.name);
    }
    status.tables.push_back(std::move(table));
  }
  std::ranges::sort(status.tables, {}, &TableState::name);
  return status;
}

TaskLag lag_behind(Source& source, Lsn position) {
  const std::vector<Log>& pieces = source.log_pieces();
  TaskLag lag = {.log_end = pieces.empty() ? position : pieces.back().end};
  lag.caught_up = position >= lag.log_end;
  if (lag.caught_up) {
    return lag;
  }
  CommitIndex& commits = source.commits();
  const std::optional<FoundCommit> last = commits.last();
  lag.caught_up = !last || last->lsn < position;
  if (!lag.caught_up) {
    const CommitTime applied = commits.around(position).value_or(*last).time;
    lag.seconds = std::max(0.0, seconds_of(last->time) - seconds_of(applied));
  }
  return lag;
}

TaskStatus read_status(Target& target, const std::string& task) {
  const Ledger ledger = target.peek();
  TaskState(ledger).require_started(task);
  TaskStatus status = status_of(task, ledger);
  status.rejections = target.rejections();
  return status;
}

}  // namespace trnkit
