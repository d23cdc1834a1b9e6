// A small SQL Server to run scripts on. It writes native backups and says what they must decode to.
//
//   TempFolder folder;
//   Database db(folder.path());
//   db.create_table({.name = "t", .columns = {{"id", "int"}, {"price", "money"}}, .key = {"id"}});
//   db.full_backup();
//   Transaction tx = db.begin();
//   const RowId row = tx.insert("t", {1, "12.5000"});
//   tx.set("t", row, "price", nullptr);
//   const Outcome commit = tx.commit();
//   db.log_backup();
//
// Transactions interleave freely. What would block on a server throws Error here.
#pragma once

#include <map>
#include <memory>

#include "lsn/lsn.hpp"
#include "lsn/time.hpp"
#include "testdata/definitions.hpp"

namespace trnkit::testdata {

struct Server;
struct Session;

// Stays with a row through updates, key changes and rebuilds. A table's rows count from 0.
using RowId = size_t;

struct TransactionOptions {
  std::string name = "user_transaction";
  bool marked = false;            // WITH MARK; the mark has the transaction's name
  std::string login = "sa";       // any other becomes a database user
  bool never_rolls_back = false;  // saves the memory that a rollback would need

  // With accelerated recovery: a rollback writes no compensation and leaves its rows on the pages.
  // It may only insert and update, in clustered tables with no other index and no large values.
  bool leaves_rows = false;
};

// How a transaction ended. All zero if it logged nothing.
struct Outcome {
  TransactionId transaction{};
  Lsn begin_lsn;
  Lsn lsn;
  CommitTime time;
};

// One that is destroyed while open stays open in the log. It must not outlive its database.
class Transaction {
 public:
  explicit Transaction(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  RowId insert(const std::string& table, Row row);
  void update(const std::string& table, RowId row, Row values);
  void set(const std::string& table, RowId row, const std::string& column, Datum value);
  void remove(const std::string& table, RowId row);

  // One statement that deletes all the old rows and then inserts the new ones, as for key swaps.
  void update_keys(const std::string& table, const std::vector<std::pair<RowId, Row>>& rows);

  // .WRITE or UPDATETEXT: overwrites bytes of a large value. Text must be ASCII.
  void write_part(const std::string& table, RowId row, const std::string& column, size_t offset,
                  const std::string& part);

  // For clustered tables that do not remember their rows.
  void update_known(const std::string& table, const Row& before, const Row& after);
  void remove_known(const std::string& table, const Row& before);

  // BULK INSERT. A table that has no pages gets page images, or with `logged` false nothing at all.
  void bulk_load(const std::string& table, std::vector<Row> rows, bool logged = true);
  void truncate(const std::string& table);

  void create_table(const TableDef& table);
  void drop_table(const std::string& table);
  void rename_table(const std::string& table, const std::string& new_name);
  void add_column(const std::string& table, const ColumnDef& column);
  void drop_column(const std::string& table, const std::string& column);
  void rename_column(const std::string& table, const std::string& column, const std::string& name);

  // To a type that spells the values alike. A wider fixed type rewrites every row.
  void alter_column(const std::string& table, const std::string& column, const std::string& type);

  // Only the catalog knows of it: nothing is enforced or cascaded.
  void add_foreign_key(const std::string& table, const std::string& column,
                       const std::string& referenced_table, bool cascades_deletes = false);

  // Rebuilds the heap or clustered index. Online, it must be the transaction's only statement.
  void rebuild(const std::string& table, RowCompression compression, bool online = false);

  // As a table designer does: copies the rows to a new table, drops the old one and renames.
  void redesign(const std::string& table, const ColumnDef& added, size_t position);

  // Creates an empty, unpartitioned table that partitions of `table` can be switched with.
  void create_staging_table(const std::string& table, const std::string& name);

  // Moves all rows to an empty partition. Partitions count from 0.
  void switch_partition(const std::string& from, size_t from_partition, const std::string& to,
                        size_t to_partition);

  // SPLIT RANGE. The rows from `boundary` on move, as deletes and inserts.
  void split_partition(const std::string& table, i64 boundary);

  // A failed statement is a rollback to an unnamed savepoint, which logs no record of its own.
  size_t savepoint(const std::string& name = "");
  void roll_back_to(size_t savepoint);

  Outcome commit();
  Outcome roll_back();

  // Whether other transactions' locks allow it.
  bool can_use(const std::string& table) const;
  bool can_change(const std::string& table, RowId row) const;
  bool can_alter(const std::string& table) const;

 private:
  std::shared_ptr<Session> session_;
};

struct BackupFiles {
  std::vector<std::string> paths;  // one for each stripe
  Lsn first_lsn;
  Lsn last_lsn;  // excluded
};

// Rows as sorted JSON objects, by SCHEMA.TABLE.
using Contents = std::map<std::string, std::vector<std::string>>;

class Database {
 public:
  // Creates the folder if need be. Files are never overwritten.
  explicit Database(const std::string& folder, const ServerOptions& options = {});
  ~Database();

  Transaction begin(TransactionOptions options = {});

  // These run in a transaction of their own. A login's first transaction creates its user too.
  void create_table(const TableDef& table);
  void create_user(const std::string& login);

  // The clock also moves one tick for each commit. A negative time sets it back.
  void advance_clock(double seconds);
  CommitTime now() const;

  void checkpoint();
  void clean_up_ghosts();

  BackupFiles full_backup();
  BackupFiles log_backup();

  // A backup of a busy database: start it, copy a share (0 to 1) of its pages now and then while
  // transactions run, and finish it.
  void start_backup(bool differential = false);
  void continue_backup(double share);
  BackupFiles finish_backup();

  // Checkpoints, and copies the .mdf, .ndf and .ldf files. Returns their paths.
  std::vector<std::string> copy_files();

  // Starts expected.jsonl now, for a database that gets no full backup.
  void expect_from_here();

  // Where the next record goes, and the bytes of log so far.
  Lsn end_of_log() const;
  u64 log_bytes() const;

  // The state with open transactions' work in it. Definitions reflect all DDL so far.
  std::vector<std::string> tables() const;
  const TableDef& definition(const std::string& table) const;
  size_t row_ids(const std::string& table) const;            // all are below this
  const Row* row(const std::string& table, RowId id) const;  // null if it is gone

  // The state without their work.
  Contents committed_rows() const;

 private:
  std::unique_ptr<Server> server_;
};

// A new folder under the system's temporary one, removed with all that is in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace trnkit::testdata
