// Decides what a run has to load, and starts over from the target's ledger when the connection is
// lost. So a commit whose answer never came is neither repeated nor skipped.
#include "engine/replay.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "apply/sql/dry_run.hpp"
#include "engine/replay_task.hpp"

namespace trnkit {
namespace {

Shaping shaping_of(const ReplayOptions& options) {
  const TaskSettings& settings = options.settings;
  if (options.decode.partial) {
    throw UsageError("replay needs whole rows, so it does not take --partial");
  }
  Shaping shaping = {.tables = options.decode.tables,
                     .excluded_tables = options.decode.excluded_tables,
                     .assume_no_aborted_rows = options.decode.assume_no_aborted_rows,
                     .mappings = MappingRules::parse(options.mappings).canonical,
                     .target_schema = settings.target_schema,
                     .lob_limit = settings.lob_limit,
                     .srid = options.srid,
                     .values = settings.sql.values};
  std::ranges::sort(shaping.tables);
  return shaping;
}

TargetOptions target_options(Source& source, const ReplayOptions& options) {
  require_task_name(options.target.task);
  TargetOptions target = options.target;
  target.database = source.inventory().database().name;
  target.srid = SridChoice::parse(options.srid);
  target.sql = options.settings.sql;
  return target;
}

// Where a new task starts.
Lsn first_cut(Source& source, const ReplayOptions& options) {
  if (!options.load && options.window.from.empty()) {
    throw UsageError("--no-load needs --from, the first commit that the target lacks");
  }
  if (const std::optional<Lsn> from =
          resolve_from(source, options.window, options.follow.enabled)) {
    return *from;
  }
  const std::optional<Lsn> end =
      resolve_until(source, options.window.until, options.follow.enabled);
  return source.inventory().chain_for_snapshot(end).base->facts().end;
}

bool is_named_by(const std::string& name, const Table& table) {
  const std::string pattern = absl::StrReplaceAll(literal_pattern(name), {{"*", "%"}});
  return matches_wildcard(pattern, table.qualified_name()) || matches_wildcard(pattern, table.name);
}

// Brings the task's tables in line with the options: marks those to load, and refuses whatever
// would leave rows that were shaped in another way.
class TableReview {
 public:
  TableReview(ReplayTask& task, const Shaping& shaping, bool reloads)
      : task_(task),
        options_(task.options),
        state_(task.state()),
        shaping_(shaping),
        reloads_(reloads),
        restarts_(reloads && options_.restart),
        earlier_(state_.shaping().mapping_options()) {}

  void run(Snapshot& snapshot) {
    task_.mapper.check(snapshot.tables(), task_.observer);
    for (const std::string& name : options_.reload) {
      if (reloads_ && std::ranges::none_of(snapshot.tables(), [&](const Table* table) {
            return is_named_by(name, *table);
          })) {
        throw UsageError("--reload {} matches no table of the task", name);
      }
    }
    std::map<ObjectId, TableState> gone = state_.tables();
    for (const Table* table : snapshot.tables()) {
      if (!table->unsupported.empty() && options_.load) {
        snapshot.scan(*table);  // refuses it before anything is written
      }
      gone.erase(table->id) != 0 ? review(*table) : add(*table);
    }
    for (const auto& [id, table] : gone) {
      forget(id, table.name);
    }
    if (options_.load || !state_.is_new()) {
      task_.target.check_load(added_);
    }
    state_.define(task_.source.inventory().database(), shaping_);
    task_.commit();
  }

 private:
  void add(const Table& source) {
    if (!state_.is_new() && !options_.add_tables && !restarts_) {
      throw UsageError(
          "the task does not have {}, which is selected now; load it with --add-tables",
          source.qualified_name());
    }
    added_.push_back(&task_.mapper.map_of(source).mapped());
    state_.edit(source.id) = {.name = added_.back()->qualified_name(),
                              .stage = options_.load || !state_.is_new()
                                           ? TableState::Stage::planned
                                           : TableState::Stage::adopting};
  }

  void review(const Table& source) {
    const TableMap& now = task_.mapper.map_of(source);
    const auto names_it = [&](const std::string& name) { return is_named_by(name, source); };
    const TableState::Stage stage = state_.tables().at(source.id).stage;
    if (restarts_ || (reloads_ && std::ranges::any_of(options_.reload, names_it)) ||
        stage == TableState::Stage::planned || stage == TableState::Stage::stale) {
      state_.forget_slices(source.id);
      state_.edit(source.id) = {
          .name = now.mapped().qualified_name(),
          .stage = stage == TableState::Stage::planned ? stage : TableState::Stage::stale};
      return;
    }
    const TableMap& then = earlier_.map_of(source);
    if (!shaping_.keeps_values_of(state_.shaping()) || now.mapped() != then.mapped() ||
        !now.continues(then)) {
      throw UsageError(
          "the mappings or value options for {0} are not those that the task began with; restore "
          "them, or load the table anew with --reload {0} (--reload '*' for all)",
          source.qualified_name());
    }
  }

  void forget(ObjectId id, const std::string& name) {
    const bool holds_nothing = state_.tables().at(id).stage == TableState::Stage::planned;
    if (!options_.forget_tables && !restarts_ && !holds_nothing) {
      throw UsageError(
          "the task has {}, which is no longer selected; leave it behind with --forget-tables",
          name);
    }
    task_.observer.warn(name + " is no longer kept up to date");
    task_.target.release({.id = id});
    state_.erase(id);
  }

  ReplayTask& task_;
  const ReplayOptions& options_;
  TaskState& state_;
  const Shaping& shaping_;
  bool reloads_;
  bool restarts_;
  Mapper earlier_;
  std::vector<const Table*> added_;
};

class Replay {
 public:
  Replay(Source& source, const ReplayOptions& options)
      : source_(source),
        options_(options),
        target_options_(target_options(source, options)),
        shaping_(shaping_of(options)),
        mapper_(shaping_.mapping_options()),
        reloads_(options.restart || !options.reload.empty()) {}

  TaskStatus run() {
    while (true) {
      try {
        return attempt();
      } catch (const ConnectionLost& error) {
        pause_or_rethrow(error);
      } catch (const TaskBusy& error) {
        // Our own session may linger on the server.
        pause_or_rethrow(error);
      } catch (const Error&) {
        apply_what_precedes_the_failure();
        throw;
      }
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  // A target that never answered is more likely misnamed than down.
  void pause_or_rethrow(const Error& error) {
    constexpr double kFirstPause = 0.1;
    constexpr double kLongestPause = 10;
    failing_since_ = failing_since_.value_or(Clock::now());
    const double failing = std::chrono::duration<double>(Clock::now() - *failing_since_).count();
    if (!ledger_ || failing >= options_.settings.retry_seconds ||
        options_.follow.stop_requested()) {
      throw;
    }
    const double pause = std::clamp(failing / 2, kFirstPause, kLongestPause);
    source_.services().observer.warn(
        fmt::format("{}; trying again in {:.1f} s", error.what(), pause));
    options_.follow.sleep(pause);
  }

  // A target cannot take back half a transaction alone, so the whole ones before it go again.
  void apply_what_precedes_the_failure() {
    if (failing_commit_) {
      attempt();
    }
  }

  TaskStatus attempt() {
    const std::unique_ptr<Target> target = options_.open(target_options_, source_.services());
    ReplayTask task(source_, options_, mapper_, *target);
    if (!ledger_) {
      ledger_ = task.ledger();
    }
    task.failing_commit = failing_commit_;
    try {
      bool loaded = prepare(task);
      while (loaded && !apply_changes(task)) {
        Snapshot snapshot = snapshot_for(task, false);
        loaded = load_tables(task, snapshot);
      }
      return task.sync();
    } catch (const ConnectionLost&) {
      note_progress(task);
      throw;
    } catch (const Error&) {
      failing_commit_ = task.failing_commit;
      throw;
    }
  }

  // The time for retries counts from the first failure since the target last took anything. A
  // failure can undo what the target took, so an attempt must get further than the one before.
  void note_progress(const ReplayTask& task) {
    if (std::exchange(ledger_, task.ledger()) != task.ledger()) {
      failing_since_.reset();
    }
  }

  Snapshot snapshot_for(ReplayTask& task, bool selects_anew) {
    DecodeOptions decoding = shaping_.decode_options(mapper_);
    decoding.tables_may_be_gone = !selects_anew;
    return source_.snapshot(task.state().position.resume_from, std::move(decoding));
  }

  void require_resumable(const TaskState& state) {
    state.require_fork(source_.inventory().database());
    const std::optional<Lsn> end =
        resolve_until(source_, options_.window.until, options_.follow.enabled);
    if (end && *end < state.position.reached) {
      throw UsageError("the target is at {}, which is past --until; go back with --restart",
                       state.position.reached);
    }
  }

  // Does all that comes before the changes. False if it was stopped.
  bool prepare(ReplayTask& task) {
    TaskState& state = task.state();
    const bool starts = state.is_new() || (reloads_ && options_.restart);
    const bool reviews = starts || reloads_ || state.shaping() != shaping_;
    if (!state.is_new()) {
      state.require_family(source_.inventory().database(), options_.database_was_named);
    }
    if (starts) {
      const Lsn cut = first_cut(source_, options_);
      state.position = {.resume_from = cut, .reached = cut};
    } else {
      require_resumable(state);
    }
    if (reviews && state.position.events_done) {
      return change_inside_transaction(task);
    }
    if (state.position.events_done || (!reviews && state.all_ready())) {
      return true;
    }
    Snapshot snapshot = snapshot_for(task, starts || state.shaping().tables != shaping_.tables);
    if (reviews) {
      TableReview(task, shaping_, reloads_).run(snapshot);
      task.target.sync();
      reloads_ = false;
    }
    adopt_tables(task, snapshot);
    return load_tables(task, snapshot);
  }

  bool change_inside_transaction(ReplayTask& task) {
    Shaping allowed = task.state().shaping();
    allowed.values = shaping_.values;
    if (reloads_ || allowed != shaping_ || !shaping_.keeps_values_of(task.state().shaping())) {
      throw UsageError(
          "the task stopped inside a transaction with a schema change; run it with its old tables "
          "and mappings first, or use --restart");
    }
    task.state().define(source_.inventory().database(), shaping_);
    return true;
  }

  void adopt_tables(ReplayTask& task, Snapshot& snapshot) {
    for (const Table* table : snapshot.tables()) {
      const auto known = task.state().tables().find(table->id);
      if (known != task.state().tables().end() &&
          known->second.stage == TableState::Stage::adopting) {
        task.target.adopt(mapper_.map_of(*table).mapped());
        task.state().edit(table->id).stage = TableState::Stage::ready;
        task.commit();
      }
    }
  }

  Source& source_;
  const ReplayOptions& options_;
  TargetOptions target_options_;
  Shaping shaping_;
  Mapper mapper_;
  bool reloads_;                  // until that is committed
  std::optional<Ledger> ledger_;  // at the last failure, or else at the start
  std::optional<Clock::time_point> failing_since_;
  std::optional<Lsn> failing_commit_;
};

}  // namespace

TaskStatus replay(Source& source, const ReplayOptions& options) {
  await_base(source, options.follow);
  return Replay(source, options).run();
}

std::string plan_replay(Source& source, const ReplayOptions& options) {
  const Shaping shaping = shaping_of(options);
  Mapper mapper(shaping.mapping_options());
  DecodeOptions decoding = shaping.decode_options(mapper);
  decoding.tables_may_be_gone = false;
  decoding.schemas_only = true;
  const Snapshot snapshot =
      source.snapshot(resolve_until(source, options.window.until, false), std::move(decoding));
  mapper.check(snapshot.tables(), source.services().observer);
  std::vector<const Table*> tables;
  for (const Table* table : snapshot.tables()) {
    tables.push_back(&mapper.map_of(*table).mapped());
  }
  return plan_script(target_options(source, options), tables);
}

}  // namespace trnkit
