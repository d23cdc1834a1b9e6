#pragma once

#include <functional>
#include <optional>

#include "base/observer.hpp"
#include "base/pipeline.hpp"
#include "logparse/catalog/table.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit {

// What to decode, for streams and snapshots alike.
struct DecodeOptions {
  // Names as users write them: SCHEMA.TABLE or TABLE, with * as a wildcard, in any letter case
  // where that is unambiguous. One that matches no table is a UsageError. None means all.
  std::vector<std::string> tables;

  // Names, written the same way, of tables to leave out.
  std::vector<std::string> excluded_tables;

  // A further condition, asked once for each version of a table.
  std::function<bool(const Table&)> selects;

  // How many bytes of a large value to keep; 0 leaves such columns out. Unset keeps all.
  std::optional<size_t> lob_limit;

  // Mark the columns that the input cannot give as unavailable, instead of stopping.
  bool partial = false;

  // For salvage, with `partial`: what cannot be decoded is told here, from any thread, and the run
  // goes on. The table is null where it is not known.
  using LossHandler = std::function<void(const Table*, std::string_view why)>;
  LossHandler on_loss;

  // Under accelerated database recovery a base can hold aborted rows that the files do not tell
  // from committed ones. Such rows are refused unless the user knows that there are none.
  bool assume_no_aborted_rows = false;

  // Only the tables' schemas are wanted, so their pages are not redone.
  bool schemas_only = false;

  // For consumers that keep copies of the selected tables: a table that is renamed into the
  // selection arrives as CREATE and inserts, and one that is renamed out of it as DROP.
  bool self_contained = false;

  // For a run that goes on from an earlier one: a name in `tables` may match nothing any more.
  bool tables_may_be_gone = false;
};

// Commits in [from, end) are reported. Unset, they are the end of the base and of the log.
struct CommitRange {
  std::optional<Lsn> from;
  std::optional<Lsn> end;
};

// What a run borrows from its caller.
struct Services {
  Workers& workers;
  Observer& observer;
  ServerClock clock;
};

}  // namespace trnkit
