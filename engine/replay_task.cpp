#include "engine/replay_task.hpp"

#include <numeric>

namespace trnkit {

ReplayTask::ReplayTask(Source& its_source, const ReplayOptions& its_options, Mapper& its_mapper,
                       Target& its_target)
    : source(its_source),
      options(its_options),
      mapper(its_mapper),
      target(its_target),
      observer(source.services().observer),
      ledger_(target.open()),
      state_(ledger_),
      rejections_(target.rejections()) {}

// Only the commit before is sure to be done when the target returns.
void ReplayTask::commit() {
  Ledger updates = state_.updates(source.inventory().database());
  target.commit(updates);
  committed(std::exchange(last_updates_, std::move(updates)));
}

void ReplayTask::committed(const Ledger& updates) {
  update_ledger(ledger_, updates);
  report_now_and_then();
}

void ReplayTask::report_now_and_then() {
  if (options.report && !ledger_.empty() && std::chrono::steady_clock::now() >= next_report_) {
    options.report(status(true));
    next_report_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  }
}

TaskStatus ReplayTask::sync() {
  target.sync();
  update_ledger(ledger_, std::exchange(last_updates_, {}));
  const bool had_rejections = !std::exchange(rejections_, target.rejections()).empty();
  if (had_rejections || !rejections_.empty()) {
    ledger_ = target.peek();  // which also tells of suspended tables
  }
  TaskStatus result = status(options.report != nullptr);
  if (options.report) {
    options.report(result);
  }
  return result;
}

TaskStatus ReplayTask::status(bool with_lag) {
  TaskStatus result = status_of(options.target.task, ledger_);
  result.rejections = rejections_;
  if (with_lag) {
    result.lag = lag_behind(source, result.position.resume_from);
  }
  return result;
}

ChangeBatch MappedScan::read(size_t part) const {
  ChangeBatch batch = mapper_.map(scan_->read(part));
  rows_[part] = batch.changes.size();
  return batch;
}

u64 MappedScan::rows(size_t first_part, size_t end_part) const {
  return std::accumulate(rows_.begin() + first_part, rows_.begin() + end_part, u64{0});
}

}  // namespace trnkit
