// All that a SQL target supplies: one connection, its type map, and its way to move rows.
#pragma once

#include <memory>

#include "apply/sql/tuples.hpp"
#include "apply/target.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {

enum class Product : u8 { sqlite, postgresql, mysql };

struct Dialect {
  Product product = Product::sqlite;
  char quote = '"';
  size_t longest_name = 0;  // in bytes
  bool tables_ignore_case = false;
  std::string database;       // without schemas: the one whose tables keep their bare names
  std::string table_options;  // what ends CREATE TABLE
  std::vector<std::string> reserved_columns;
  size_t most_tables = ~size_t{0};         // that one transaction should write to
  size_t longest_statement = 999'000'000;  // in bytes

  bool has_schemas() const { return product == Product::postgresql; }
  bool commits_at_ddl() const { return product == Product::mysql; }

  std::string quoted(std::string_view name) const;
  std::string quoted(const TableName& table) const;

  // `pattern` for each column with its quoted name for every @, joined by `separator`.
  std::string list(const SqlTable& table, std::span<const size_t> columns,
                   std::string_view pattern = "@", std::string_view separator = ", ") const;
};

struct MappedType {
  std::string type;
  Form form = Form::text;
};

struct FoundColumn {
  std::string name;
  std::string type;  // in lower case, spelled as the type map would
  bool generated = false;
};

struct FoundTable {
  std::vector<FoundColumn> columns;
};

// What some statements found, each of which was for one row or more.
struct RowTally {
  u64 rows = 0;
  bool one_found_none = false;

  void add(u64 found) {
    rows += found;
    one_found_none |= found == 0;
  }

  // Throws RowRefused otherwise.
  void require(u64 expected) const;
};

using SqlRow = std::vector<std::string>;  // NULL reads as empty

// Not thread-safe. Every call can throw ConnectionLost, and those that write RowRefused.
class SqlDatabase {
 public:
  virtual ~SqlDatabase() = default;

  const Dialect& dialect() const { return dialect_; }

  virtual std::vector<SqlRow> query(const std::string& sql) = 0;
  void execute(const std::string& sql) { query(sql); }
  virtual std::string literal(std::string_view text) = 0;

  // Takes a lock that lasts as long as the connection. False if another has it.
  virtual bool try_lock(const std::string& name) = 0;
  virtual bool is_locked(const std::string& /*name*/) { return false; }

  virtual MappedType map_type(const NeutralType& type) = 0;

  // Changes a planned table to fit the target's limits on rows and indexes.
  virtual void fit(SqlTable& /*table*/) {}

  // Statements that must precede the table's creation, such as for its schema.
  virtual std::vector<std::string> prerequisites(const SqlTable& /*table*/) { return {}; }

  virtual std::optional<FoundTable> inspect(const TableName& table) = 0;

  // Adapts a column to the one that the target has. Throws Error if values would change unnoticed.
  virtual void adapt(SqlColumn& column, const FoundColumn& found) = 0;

  // Notes its indexes. Throws Error if writing would fire triggers or escape the transaction.
  virtual void prepare_to_write(SqlTable& /*table*/) {}

  // For a table that others made. Throws Error if prepare_to_write could miss its triggers.
  virtual void require_visible_triggers(const TableName& /*table*/) {}

  // Inserts, updates or deletes a row for each tuple, and gives how many it found. Updates and
  // deletes name each key at most once. An update of a table without a key sets every row.
  virtual u64 write(const SqlTable& table, Action action, size_t rows,
                    const ChunkSource& tuples) = 0;

  // Runs calls of write() that need not wait for their answers: they may claim every row as found.
  // If one was not, or was refused, this throws RowRefused without saying which.
  virtual void write_ahead(const std::function<void()>& writes) { writes(); }

  // Outside a transaction. Lazy commits do not wait for the disk, which a later one then does.
  virtual void set_lazy_commits(bool /*lazy*/) {}

  // Gives every row in the forms of its columns, followed by the text of each of `labels`.
  virtual void read(const SqlTable& table, std::span<const size_t> labels,
                    const std::function<void(Tuple)>& visit) = 0;

  // Makes the values that the target generates for a column greater than any in it, and `highest`.
  virtual void advance_identity(const TableName& /*table*/, const std::string& /*column*/,
                                i64 /*highest*/) {}

  // Where DDL commits: text that changes with the table's definition, and empty without a table.
  virtual std::string definition(const TableName& /*table*/) { return {}; }

 protected:
  Dialect dialect_;
};

struct SqlAccess {
  std::string url;
  bool to_write = true;  // else the connection changes and creates nothing
  unsigned timeout_seconds = SqlOptions().timeout_seconds;
};

using Connect = std::unique_ptr<SqlDatabase> (*)(const SqlAccess& access);

std::unique_ptr<SqlDatabase> connect_sqlite(const SqlAccess& access);
std::unique_ptr<SqlDatabase> connect_postgresql(const SqlAccess& access);
std::unique_ptr<SqlDatabase> connect_mysql(const SqlAccess& access);

// Null if the URL names no SQL target.
Connect sql_connector(std::string_view url);

// The statement for one row, with `marker(n)` for the nth field of its tuple. Not for deletes from
// a table without a key.
std::string row_statement(const Dialect& dialect, const SqlTable& table, Action action,
                          const std::function<std::string(size_t)>& marker);

// The columns that an update sets.
std::vector<size_t> updated_columns(const SqlTable& table);

// The numbers in a type's brackets: 9 and 2 of "decimal(9,2)". 0 where there is none.
std::pair<u32, u32> type_arguments(std::string_view type);

}  // namespace trnkit
