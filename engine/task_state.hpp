// What a replay keeps in its target's ledger.
//
//   task               the format version, the source's identity, and the Shaping
//   position           where the changes go on
//   table/ID           a table's stage and counts
//   slice/ID/NUMBER    the rows of a slice that is loaded, until its table is
#pragma once

#include <map>
#include <set>

#include "apply/ledger.hpp"
#include "apply/mapping/mapper.hpp"
#include "apply/target.hpp"
#include "backupreader/inventory.hpp"

namespace trnkit {

// All that decides which rows and values a target holds.
struct Shaping {
  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  bool assume_no_aborted_rows = false;
  std::string mappings;  // the text of a table-mappings file
  std::string target_schema;
  std::optional<size_t> lob_limit;
  std::string srid = "stored";
  ValueOptions values;

  MappingOptions mapping_options() const { return {mappings, target_schema, lob_limit == 0}; }
  DecodeOptions decode_options(Mapper& mapper) const;

  // Whether values that were written under `earlier` are what this would write.
  bool keeps_values_of(const Shaping& earlier) const;

  friend bool operator==(const Shaping&, const Shaping&) = default;
};

struct TaskPosition {
  Lsn resume_from;  // every commit before this is in the target

  // Where DDL commits, the first so many events of the commit at `resume_from` are in it too.
  std::optional<u64> events_done;

  Lsn reached;              // the earliest cut that gives the same rows
  std::string commit_time;  // of the last commit applied
  std::string fork;
};

struct TableState {
  enum class Stage : u8 { ready, planned, adopting, loading, stale };

  std::string name;
  Stage stage = Stage::ready;
  std::string layout;  // what its slices were cut from
  u64 loaded = 0;
  u64 inserts = 0;
  u64 updates = 0;
  u64 deletes = 0;
  u64 schema_changes = 0;  // and truncates
  std::map<size_t, u64> slices;
};

const char* to_string(TableState::Stage stage);

// Throws UsageError unless the name can stand in a lock, a file name and a topic.
void require_task_name(const std::string& task);

class TaskState {
 public:
  // Throws Error for a ledger of a later format.
  explicit TaskState(const Ledger& ledger);

  bool is_new() const { return family_.empty(); }
  const std::string& database() const { return database_; }
  const Shaping& shaping() const { return shaping_; }
  const std::map<ObjectId, TableState>& tables() const { return tables_; }
  bool all_ready() const;

  // Throws UsageError if no replay has begun this task.
  void require_started(const std::string& task) const;

  // Throws UsageError if the target was fed from another database, or another fork of it. A name
  // that the user gave need not be the one stored.
  void require_family(const DatabaseIdentity& source, bool named) const;
  void require_fork(const DatabaseIdentity& source) const;

  // These are noted for the next call of updates().
  void define(const DatabaseIdentity& source, const Shaping& shaping);
  TableState& edit(ObjectId table);
  void erase(ObjectId table);
  void forget_slices(ObjectId table);

  Ledger updates(const DatabaseIdentity& source);
  static Ledger slice_done(ObjectId table, size_t slice, u64 rows);

  TaskPosition position;

 private:
  std::string database_;
  std::string family_;
  Shaping shaping_;
  std::map<ObjectId, TableState> tables_;
  std::set<ObjectId> edited_;
  Ledger updates_;
};

}  // namespace trnkit
