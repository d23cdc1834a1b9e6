// Creates, alters and drops a task's tables.
//
// MySQL commits at each DDL statement. There a schema change is a list of steps, and before each
// the ledger notes its number and the table's definition. A run that resumes goes on from that
// step, or from the next if the definition is no longer the same.
#pragma once

#include <mutex>

#include "apply/ledger.hpp"
#include "apply/sql/ddl.hpp"
#include "apply/sql/placements.hpp"
#include "apply/sql/session.hpp"

namespace trnkit {

class SqlSchema {
 public:
  SqlSchema(SqlSession& session, const TargetOptions& options, const Ledger& ledger,
            Observer& observer);

  const Placements& placements() const { return placements_; }

  // A table as the target has it, ready for writing. It lasts until the table changes. Thread-safe
  // while nothing else here is called, each thread with a session of its own.
  const SqlTable& bound(const Table& table, SqlSession& session);

  // As Target's.
  void check_load(const std::vector<const Table*>& tables);
  void begin_load(const Table& table, bool again);
  void end_load(const Table& table);
  void adopt(const Table& table);
  bool restructure(const Change& change);
  void release(const Table& table);

 private:
  struct Step {
    TableName table;
    AlterStep work;
    bool needs_table = false;  // else it is left out
  };
  using Steps = std::vector<Step>;

  SqlTable plan(const Table& table, const TableName& name);
  bool has_rows(const TableName& name);
  bool has_late_indexes(const SqlTable& planned);
  void require_unclaimed(const TableName& name);
  void require_free_to_rename(const TableName& from, const TableName& to);
  void require_no_kept_rows(const Placement& placement, const char* verb);
  Placement place(const Table& table, Prepare prepare);
  void remember(const SqlTable& table, Placement placement);

  void add_steps(Steps& steps, const TableName& table, const std::vector<std::string>& statements);
  void add_creation(Steps& steps, const SqlTable& table);
  void add_emptying(Steps& steps, const Placement& placement);
  bool add_alteration(Steps& steps, const SchemaChange& change);
  void add_rename(Steps& steps, const Table& table);
  void add_renames_to_freed_names(Steps& steps, Ledger& updates);
  void run_repeatably(const Steps& steps, const Table& table);
  void run(const Step& step, const Table& table);
  void fill(const Table& table, const TableName& name, size_t column);

  SqlSession& session_;
  SqlDatabase& database_;
  const Dialect& dialect_;
  const TargetOptions& options_;
  Observer& observer_;
  Placements placements_;
  std::map<TableName, std::string> claimed_;  // by other tasks
  std::optional<LedgerEntry> intent_;
  std::mutex mutex_;
  std::map<ObjectId, SqlTable> bound_;
};

}  // namespace trnkit
