// Hands batches to the target as runs of rows and single schema changes, and keeps the position.
#include "engine/replay_task.hpp"
#include "lsn/point.hpp"

namespace trnkit {
namespace {

class ChangeApplier {
 public:
  explicit ChangeApplier(ReplayTask& task)
      : task_(task),
        state_(task.state()),
        position_(state_.position),
        resumed_at_(position_.resume_from),
        resumed_after_(position_.events_done.value_or(0)),
        needs_load_(!state_.all_ready()) {}

  bool run() {
    try {
      return take_all();
    } catch (const Error&) {
      if (open_ && advanced_ && !task_.failing_commit) {
        task_.failing_commit = open_->lsn;
      }
      throw;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool take_all() {
    const std::optional<Lsn> end = task_.failing_commit;
    ChangeFeed feed(task_.source, position_.resume_from,
                    end ? checkpoint_text(*end) : task_.options.window.until,
                    task_.decode_options(), task_.options.follow);
    do {
      while (std::optional<ChangeBatch> batch = next(feed)) {
        if (!take(task_.mapper.map(std::move(*batch)))) {
          return false;
        }
      }
      commit_if_advanced();
      task_.sync();
    } while (feed.wait([&] { task_.report_now_and_then(); }));
    return true;
  }

  // What committed before a fault in the input still reaches the target.
  std::optional<ChangeBatch> next(ChangeFeed& feed) {
    try {
      return feed.next();
    } catch (const InputError&) {
      commit_if_advanced();
      task_.sync();
      throw;
    }
  }

  // False if a table must be loaded before the rest.
  bool take(ChangeBatch changes) {
    batch_ = std::make_shared<const ChangeBatch>(std::move(changes));
    counted_ = nullptr;
    passed_ = 0;
    oldest_ = oldest_.value_or(Clock::now());
    const size_t count = batch_->changes.size();
    bool is_first_commit = open_.has_value();
    for (size_t at = 0; at < count; ++at) {
      const Change& change = batch_->changes[at];
      const Commit& commit = batch_->commits[change.commit];
      if (!open_ || open_->lsn != commit.lsn) {
        end_transaction();
        // Batches seldom end at a commit, so each one's first is a chance too.
        const bool may_commit = std::exchange(is_first_commit, false) || restructured_ ||
                                at - passed_ >= task_.options.settings.sql.batch_changes;
        if (may_commit && !reach_boundary(at)) {
          return false;
        }
        open_ = commit;
        events_ = 0;
      }
      take(change, at);
    }
    if (!batch_->ends_at_commit) {
      pass_until(count);
      return true;
    }
    end_transaction();
    if (batch_->resume_from > position_.resume_from) {
      position_.resume_from = batch_->resume_from;
      advanced_ = true;
    }
    return reach_boundary(count);
  }

  void take(const Change& change, size_t at) {
    const bool is_done = open_->lsn == resumed_at_ && events_ < resumed_after_;
    ++events_;
    if (change.op == Op::ddl || change.op == Op::truncate || is_done) {
      leave_out(at);
      restructured_ = true;
      if (!is_done) {
        restructure(change, at);
      }
      return;
    }
    if (counted_ != change.table) {
      counted_ = change.table;
      counts_ = &state_.edit(change.table->id);
    }
    if (counts_->stage != TableState::Stage::ready) {
      return leave_out(at);
    }
    ++(change.op == Op::insert   ? counts_->inserts
       : change.op == Op::update ? counts_->updates
                                 : counts_->deletes);
  }

  void pass_until(size_t end) {
    if (end > passed_) {
      task_.target.apply({batch_, std::span(batch_->changes).subspan(passed_, end - passed_)});
    }
    passed_ = end;
  }

  void leave_out(size_t at) {
    pass_until(at);
    ++passed_;
  }

  void end_transaction() {
    if (open_) {
      position_.resume_from = open_->lsn.successor();
      position_.reached = position_.resume_from;
      position_.events_done.reset();
      last_time_ = open_->time;
      open_.reset();
      advanced_ = true;
    }
  }

  bool reach_boundary(size_t at) {
    pass_until(at);
    restructured_ = false;
    const bool load_now = needs_load_ && !position_.events_done;
    const std::chrono::duration<double> waited = Clock::now() - oldest_.value_or(Clock::now());
    if (load_now || task_.target.wants_commit(waited.count())) {
      commit_if_advanced();
    }
    return !load_now;
  }

  void commit_if_advanced() {
    if (advanced_ && !open_) {
      commit();
    }
  }

  void commit() {
    if (last_time_) {
      position_.commit_time = to_string(*last_time_);
    }
    task_.commit();
    counted_ = nullptr;
    advanced_ = false;
    oldest_.reset();
  }

  void commit_inside(u64 events_done) {
    if (task_.target.commits_at_ddl()) {
      position_.resume_from = open_->lsn;
      position_.events_done = events_done;
      commit();
    }
  }

  // False if the event is held back.
  bool is_applied(const Change& change, bool drops) {
    const TaskSettings& settings = task_.options.settings;
    const OnDdl policy = drops                       ? settings.on_drop
                         : change.op == Op::truncate ? settings.on_truncate
                                                     : OnDdl::apply;
    const std::string event = fmt::format("the {} of {} at {}", drops ? "DROP" : "TRUNCATE",
                                          change.table->qualified_name(), open_->lsn);
    if (policy == OnDdl::stop) {
      throw Error("stopped before {}, as asked", event);
    }
    if (policy == OnDdl::hold) {
      task_.observer.warn("held back " + event);
    }
    return policy == OnDdl::apply;
  }

  void restructure(const Change& change, size_t at) {
    const bool drops = change.op == Op::ddl && change.ddl->after == nullptr;
    const ObjectId id = change.table->id;
    bool keeps_rows = true;
    counted_ = nullptr;
    if (is_applied(change, drops)) {
      commit_inside(events_ - 1);
      keeps_rows = task_.target.restructure({batch_, std::span(batch_->changes).subspan(at, 1)});
    } else if (drops) {
      task_.target.release(*change.table);
    }
    if (drops) {
      state_.erase(id);
    } else {
      TableState& table = state_.edit(id);
      table.name = (change.op == Op::ddl ? change.ddl->after : change.table)->qualified_name();
      ++table.schema_changes;
      if (!keeps_rows || (change.op == Op::ddl && task_.mapper.needs_reload(*change.ddl))) {
        task_.observer.warn(
            fmt::format("{} is loaded anew for its schema change at {}", table.name, open_->lsn));
        table.stage = TableState::Stage::stale;
        needs_load_ = true;
      }
    }
    commit_inside(events_);
  }

  ReplayTask& task_;
  TaskState& state_;
  TaskPosition& position_;
  const Lsn resumed_at_;
  const u64 resumed_after_;
  bool needs_load_;

  std::shared_ptr<const ChangeBatch> batch_;
  size_t passed_ = 0;  // the batch's changes before this are with the target, or left out
  const Table* counted_ = nullptr;
  TableState* counts_ = nullptr;

  std::optional<Commit> open_;  // the transaction that is being taken
  u64 events_ = 0;              // of it so far
  bool restructured_ = false;
  std::optional<CommitTime> last_time_;
  bool advanced_ = false;  // since the last commit
  std::optional<Clock::time_point> oldest_;
};

}  // namespace

bool apply_changes(ReplayTask& task) { return ChangeApplier(task).run(); }

}  // namespace trnkit
