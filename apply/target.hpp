// What stands behind `--to URL`.
//
// A replay calls, in this order:
//   open
//   for the tables to load:  begin_load each, commit, load each slice, end_load each, commit
//   for the changes:         apply and restructure in stream order, commit now and then
//   sync                     whenever it has caught up, and before it ends
// Loads and changes can alternate. After ConnectionLost it drops the target and starts over with a
// new one. A target never sees mappings: tables and rows arrive renamed and filtered.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "apply/change_run.hpp"
#include "apply/target_options.hpp"
#include "base/error.hpp"
#include "logparse/changes/snapshot.hpp"

namespace trnkit {

// A task's position and counts, as named lines of UTF-8 text that mean nothing to the target. It
// stores them atomically with the data. Updates name only what changed; an empty value erases.
using Ledger = std::map<std::string, std::string>;

void update_ledger(Ledger& ledger, const Ledger& updates);

// The target went away or gave up on a transaction, and may do better later. It is unknown
// whether the last commit happened: the ledger will tell.
class ConnectionLost : public Error {
 public:
  using Error::Error;
};

// Another process holds the task.
class TaskBusy : public Error {
 public:
  using Error::Error;
};

// The parts [first_part, end_part) of a table: the unit in which a load commits and resumes.
// Every table has at least one slice, which may have no part.
struct LoadSlice {
  const Table& table;
  const TableScan& scan;
  size_t number = 0;  // from 0 within the table; the same when a load resumes
  size_t first_part = 0;
  size_t end_part = 0;

  // The updates to commit with the slice. Call it once every part has been read.
  std::function<Ledger()> done;
};

class Target {
 public:
  // Whatever was not committed is discarded.
  virtual ~Target() = default;

  // The committed ledger, empty for a new task. Takes no lock and changes nothing.
  virtual Ledger peek() = 0;

  // Takes the task or throws TaskBusy, discards what a crash left, and gives the ledger.
  virtual Ledger open() = 0;

  // Comes before a task's first commit, and before further tables are added, to refuse in time.
  virtual void check_load(const std::vector<const Table*>& /*tables*/) {}

  // Makes ready for a table's first slice. If `again`, slices that were committed must go.
  virtual void begin_load(const Table& table, bool again) = 0;

  // Writes and commits one slice. Up to load_lanes() calls run at once, each with its own `lane`.
  // With one lane, slices come in order.
  virtual void load(const LoadSlice& slice, unsigned lane) = 0;
  virtual unsigned load_lanes() const { return 1; }

  // Follows a table's last slice. A crash can make it come twice.
  virtual void end_load(const Table& /*table*/) {}

  // Takes the place of a load under --no-load.
  virtual void adopt(const Table& /*table*/) {}

  // Takes inserts, updates and deletes. A run can start and end inside a transaction.
  virtual void apply(const ChangeRun& run) = 0;

  // Takes one ddl or truncate event. False if it emptied the table because it cannot convert the
  // rows: the table is then loaded anew when the transaction has ended.
  virtual bool restructure(const ChangeRun& run) = 0;

  // Takes the place of a DROP that is held back: the table is no longer the task's.
  virtual void release(const Table& /*table*/) {}

  // If true, restructure() comes between two commits, also inside a source transaction, and must
  // be repeatable. Otherwise commits fall only between source transactions.
  virtual bool commits_at_ddl() const { return false; }

  // Asked between source transactions, with the seconds since the oldest change that is not
  // committed. Whatever the answer, there is a commit whenever the replay has caught up.
  virtual bool wants_commit(double seconds) const = 0;

  // Commits all that was taken, with these updates. It may return early and throw from a later
  // call; sync() waits for it.
  virtual void commit(const Ledger& updates) = 0;
  virtual void sync() {}

  // How many rows an error policy has set aside, by table. It needs no open().
  virtual std::map<std::string, u64> rejections() { return {}; }
};

// Picks the target by its URL's scheme. Throws UsageError.
std::unique_ptr<Target> open_target(const TargetOptions& options, const Services& services);

}  // namespace trnkit
