#include "testdata/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

struct WorkloadEntry {
  std::string_view name;
  std::string_view description;
  u64 rows;
  u64 changes;
  std::unique_ptr<Script> (*make)(Database&, const WorkloadOptions&) = make_orders_script;
};

constexpr WorkloadEntry kWorkloads[] = {
    {"shop", "a day in a small shop, with one bad DELETE", 200, 2000, make_shop_script},
    {"orders", "50% inserts, 40% updates and 10% deletes, ten to a transaction", 500'000,
     1'000'000},
    {"inserts", "1,000 inserts to a transaction, into an empty table", 0, 1'000'000},
    {"commits", "orders, with one change to a transaction", 100'000, 200'000},
    {"wide", "orders, with 200 columns", 10'000, 50'000},
    {"lob", "orders, with values of up to 64 KB off the row", 2'000, 10'000},
    {"heap", "orders, in a heap whose rows grow and are forwarded", 100'000, 200'000},
    {"compressed", "orders, with page compression", 100'000, 200'000},
    {"tables", "orders, spread over 5,000 tables", 50'000, 200'000},
    {"uniform", "updates of orders all over the base", 500'000, 1'000'000},
    {"huge", "one transaction of inserts", 0, 1'000'000},
    {"huge-rollback", "the same, rolled back", 0, 1'000'000},
    {"huge-value", "one value of --rows megabytes: inserted, overwritten in part, deleted", 500, 3,
     make_huge_value_script},
    {"random", "random tables, types, storage forms, DDL and rollbacks", 100, 1000,
     make_random_script},
};

constexpr u64 kLogBetweenCheckpoints = 16 << 20;
constexpr u64 kMostChangesBetweenCleanups = 5000;
constexpr int kRoundsInBackup = 8;
constexpr int kStepsInRound = 6;

// Runs a script as a server would: with a clock, background work and a backup schedule.
class Schedule {
 public:
  Schedule(const std::string& folder, const WorkloadOptions& options, const WorkloadEntry& entry)
      : options_(options),
        db_(folder, options.server),
        script_(entry.make(db_, options)),
        rows_(options.rows.value_or(entry.rows)),
        total_(options.changes.value_or(entry.changes)) {
    result_.expected = options.server.write_expected ? folder + "/expected.jsonl" : "";
  }

  Generated run() {
    script_->set_up(rows_);
    if (options_.data_files) {
      db_.checkpoint();
      db_.expect_from_here();
    } else {
      take_base(false, options_.busy_base && rows_ != 0, -1);
    }
    note_cut();
    const u64 parts = options_.log_backups;
    run_until(0);
    for (u64 part = 1; part <= parts; ++part) {
      run_until(total_ * part / parts);
      if (part == parts) {
        script_->finish();
      }
      if (part == parts && options_.later_bases) {
        take_base(false, false, 1);
      }
      if (!options_.data_files) {
        result_.logs.push_back(db_.log_backup());
      }
      note_cut();
    }
    if (options_.data_files) {
      result_.data_files = db_.copy_files();
    }
    return std::move(result_);
  }

 private:
  void take_base(bool differential, bool busy, double share) {
    const auto work = [&] {
      for (int i = 0; busy && i < kStepsInRound; ++i) {
        step(share);
      }
    };
    work();
    db_.start_backup(differential);
    for (int round = 0; round < kRoundsInBackup; ++round) {
      work();
      db_.continue_backup(1.0 / kRoundsInBackup);
    }
    work();
    result_.bases.push_back(db_.finish_backup());
  }

  void step(double share) {
    const u64 wanted = share < 0 ? ~u64{0} : total_ - std::min(total_, result_.changes);
    const Script::Progress progress = script_->step(wanted, share);
    result_.changes += share < 0 ? 0 : progress.changes;
    owed_seconds_ += options_.seconds_per_transaction * static_cast<double>(progress.transactions);
    if (progress.transactions != 0) {
      const double whole =
          std::floor(owed_seconds_ * LogTime::kTicksPerSecond) / LogTime::kTicksPerSecond;
      db_.advance_clock(whole);
      owed_seconds_ -= whole;
    }
  }

  void run_until(u64 changes) {
    while (result_.changes < changes) {
      const double share = static_cast<double>(result_.changes) / static_cast<double>(total_);
      step(share);
      if (share >= 0.5 && !std::exchange(past_halfway_, true)) {
        db_.advance_clock(options_.clock_step);
        if (options_.later_bases) {
          take_base(true, options_.busy_base, share);
        }
      }
      if (result_.changes >= next_cleanup_) {
        next_cleanup_ = result_.changes + std::min(total_ / 12 + 1, kMostChangesBetweenCleanups);
        do_background_work();
      }
    }
  }

  void do_background_work() {
    db_.clean_up_ghosts();
    if (db_.log_bytes() >= next_checkpoint_ || ++cleanups_ == 7) {
      db_.checkpoint();
      next_checkpoint_ = db_.log_bytes() + kLogBetweenCheckpoints;
    }
    note_cut();
  }

  void note_cut() {
    if (options_.note_cuts) {
      result_.cuts.push_back({db_.end_of_log(), db_.committed_rows()});
    }
  }

  const WorkloadOptions& options_;
  Database db_;
  std::unique_ptr<Script> script_;
  u64 rows_;
  u64 total_;
  Generated result_;
  double owed_seconds_ = 0;
  bool past_halfway_ = false;
  u64 next_cleanup_ = 0;
  u64 next_checkpoint_ = 0;
  u64 cleanups_ = 0;
};

}  // namespace

std::vector<WorkloadSummary> workloads() {
  std::vector<WorkloadSummary> summaries;
  for (const WorkloadEntry& entry : kWorkloads) {
    summaries.push_back({std::string(entry.name), std::string(entry.description)});
  }
  return summaries;
}

Generated generate(const std::string& folder, const WorkloadOptions& options) {
  const auto* entry = std::ranges::find(kWorkloads, options.name, &WorkloadEntry::name);
  if (entry == std::end(kWorkloads)) {
    throw UsageError("there is no workload \"{}\"", options.name);
  }
  if (options.log_backups == 0 || (options.data_files && options.later_bases)) {
    throw UsageError("{}", options.log_backups == 0 ? "there must be at least one log backup"
                                                    : "data files come without any backup");
  }
  constexpr double kYear = 366 * 86400;
  if (!(std::abs(options.clock_step) <= kYear && options.seconds_per_transaction >= 0 &&
        options.seconds_per_transaction <= 86400)) {
    throw UsageError("the clock can step by a year at most, and move a day for a transaction");
  }
  WorkloadOptions adjusted = options;
  adjusted.server.keep_whole_log |= options.data_files;
  return Schedule(folder, adjusted, *entry).run();
}

}  // namespace trnkit::testdata
