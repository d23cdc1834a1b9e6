// One connection of a task: its lock, its transaction, and the control tables.
//
//   trnkit_state       task, entry, value: the ledger
//   trnkit_exceptions  the rows that an error policy set aside
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

inline constexpr unsigned kMostLanes = 16;
inline constexpr const char* kStateTable = "trnkit_state";
inline constexpr const char* kExceptionsTable = "trnkit_exceptions";

// A row that the target would not take.
struct Rejection {
  std::string table;
  Lsn commit;
  std::string operation;
  std::string key;
  std::string row;
  std::string error;
};

class SqlSession {
 public:
  SqlSession(const TargetOptions& options, bool to_write);

  SqlDatabase& database() { return *database_; }
  const Dialect& dialect() const { return database_->dialect(); }

  // Waits a little for a process that was killed to let go. Throws TaskBusy. Lane 0 is the task
  // itself, and also waits until no other lane can still commit.
  void lock(unsigned lane);

  // Outside a transaction.
  void create_control_tables();

  // From here on, reads see the target as it is now.
  void begin_reading();
  Ledger read_ledger();

  // The values of all other tasks' entries whose names start so.
  std::vector<SqlRow> entries_of_others(const std::string& prefix);

  // These open a transaction if none is open.
  void begin();
  void execute(const std::string& sql);
  void reject(const Rejection& rejection);
  void forget_rejections(const std::string& table);

  // Keeps the updates for the next commit, which writes all of them at once.
  void store(const Ledger& updates);
  void commit();

  // As SqlDatabase's, but free where it changes nothing.
  void set_lazy_commits(bool lazy);

  // Runs DDL, which on some targets ends the transaction.
  void execute_ddl(const std::string& sql);

  // Runs `work`, and undoes it if the target refuses a row.
  std::optional<RowRefused> attempt(const std::function<void()>& work);

  // How many rows the exceptions table holds, by table.
  std::map<std::string, u64> rejections();

 private:
  bool has_table(const char* name) { return database_->inspect({"", name}).has_value(); }
  void write_ledger();
  void execute_for_all(const std::string& head, std::span<const std::string> items,
                       const std::string& tail);

  std::unique_ptr<SqlDatabase> database_;
  std::string task_;
  std::string task_literal_;
  unsigned lock_seconds_;
  bool in_transaction_ = false;
  bool is_lazy_ = false;
  Ledger unstored_;
};

}  // namespace trnkit
