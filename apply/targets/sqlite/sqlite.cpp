// SQLite: prepared statements, many rows to an INSERT. Whatever is not an integer, a float or bytes
// is the text that JSON has, since a column of numeric affinity would round it.
#include <filesystem>
#include <unordered_map>

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "apply/ledger.hpp"
#include "apply/sql/database.hpp"
#include "apply/targets/sqlite/message.hpp"

namespace trnkit {
namespace {

struct SqliteCloser {
  void operator()(sqlite3* database) const { sqlite3_close_v2(database); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using SqliteStatement = std::unique_ptr<sqlite3_stmt, SqliteCloser>;

// The column's affinity, by SQLite's rules for a declared type.
std::string affinity_of(const std::string& type) {
  const auto has = [&](const char* part) { return type.contains(part); };
  if (has("int")) {
    return "INTEGER";
  }
  if (has("char") || has("clob") || has("text")) {
    return "TEXT";
  }
  if (has("blob") || type.empty() || type == "any") {
    return "BLOB";
  }
  return has("real") || has("floa") || has("doub") ? "REAL" : "NUMERIC";
}

class SqliteDatabase : public SqlDatabase {
 public:
  SqliteDatabase(const std::string& path, const SqlAccess& access) : path_(path) {
    const bool to_write = access.to_write;
    dialect_ = {.product = Product::sqlite,
                .longest_name = 1024,
                .tables_ignore_case = true,
                .reserved_columns = {"_rowid_"}};
    std::error_code unknown;
    const bool exists = std::filesystem::exists(path, unknown);
    // The prefix keeps names such as ":memory:" and "file:x" from meaning anything special.
    const std::string name = !exists && !to_write ? ":memory:"
                             : path[0] == '/'     ? path
                                                  : "./" + path;
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(
        name.c_str(), &opened,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (to_write ? SQLITE_OPEN_CREATE : 0), nullptr);
    database_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, static_cast<int>(access.timeout_seconds * 1000));
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_FKEY, 0, nullptr);
    run_query(fmt::format("PRAGMA cache_size = -{}", memory_limit() / 8 / 1024));
    if (!to_write) {
      run_query("PRAGMA query_only = 1");
    } else if (run_query("PRAGMA page_count")[0][0] == "0") {
      // Readers then neither wait for a replay nor hold it up.
      run_query("PRAGMA page_size = 16384");
      run_query("PRAGMA journal_mode = WAL");
    }
  }

  ~SqliteDatabase() override {
    // Closing any descriptor of the file would drop SQLite's own locks, so ours goes last.
    statements_.clear();
    database_.reset();
    if (lock_file_ >= 0) {
      close(lock_file_);
    }
  }

  std::vector<SqlRow> query(const std::string& sql) override {
    if (sql.starts_with("DROP") || sql.starts_with("ALTER")) {
      statements_.clear();
    }
    return run_query(sql);
  }

  std::string literal(std::string_view text) override {
    return Dialect{.quote = '\''}.quoted(text.substr(0, text.find('\0')));
  }

  // A byte far past the end of the file, where SQLite locks none.
  bool try_lock(const std::string& name) override {
    lock_file_ = lock_file_ >= 0 ? lock_file_ : open(path_.c_str(), O_RDWR | O_CLOEXEC);
    if (lock_file_ < 0) {
      throw Error("cannot open {}: {}", path_, errno_text());
    }
    const off_t byte = (off_t{1} << 56) + std::stoll(fingerprint(name).substr(8), nullptr, 16);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    const bool locked = fcntl(lock_file_, F_OFD_SETLK, &lock) == 0;
    if (!locked && errno != EAGAIN && errno != EACCES) {
      throw Error("cannot lock {}: {}", path_, errno_text());
    }
    return locked;
  }

  MappedType map_type(const NeutralType& type) override {
    if (type.kind <= Neutral::int64) {
      return {"INTEGER", Form::native_integer};
    }
    switch (type.kind) {
      case Neutral::float32:
      case Neutral::float64:
        return {"REAL", Form::native_double};
      case Neutral::binary:
      case Neutral::opaque:
        return {"BLOB", Form::bytes};
      case Neutral::date:
      case Neutral::time:
      case Neutral::timestamp:
      case Neutral::timestamp_offset:
        return {"TEXT", Form::iso_time};
      default:
        return {"TEXT", type.kind == Neutral::decimal ? Form::text : Form::string};
    }
  }

  std::optional<FoundTable> inspect(const TableName& table) override {
    FoundTable found;
    for (SqlRow& row :
         run_query(fmt::format("SELECT name, lower(type), hidden FROM pragma_table_xinfo({})",
                               literal(table.name)))) {
      found.columns.push_back({std::move(row[0]), std::move(row[1]), row[2] != "0"});
    }
    return found.columns.empty() ? std::nullopt : std::optional(std::move(found));
  }

  void adapt(SqlColumn& column, const FoundColumn& found) override {
    const std::string affinity = affinity_of(found.type);
    const bool never_a_number = column.form == Form::iso_time || column.form == Form::bytes ||
                                column.source_type.id == SqlType::uniqueidentifier;
    if (affinity != column.type && affinity != "BLOB" && !never_a_number &&
        (affinity != "NUMERIC" || column.type == "TEXT")) {
      throw Error("column {} is declared {}, where SQLite would change its values; declare it {}",
                  column.name, found.type, column.type);
    }
  }

  u64 write(const SqlTable& table, Action action, size_t rows, const ChunkSource& tuples) override {
    constexpr size_t kFieldsPerInsert = 512;
    constexpr size_t kMostStatements = 4096;
    const std::span<const size_t> columns = table.columns_for(action);
    const size_t together = kFieldsPerInsert / columns.size();
    const bool bulk = action == Action::insert && together > 1 && rows >= 4 * together;
    if (statements_.size() > kMostStatements) {
      statements_.clear();
    }
    sqlite3_stmt* single = prepared(statement_for(table, action));
    SqliteStatement many;
    u64 found = 0;
    std::vector<SqlField> fields;
    std::vector<SqlField> held;
    const auto run = [&](sqlite3_stmt* statement, Tuple values) {
      for (size_t i = 0, column = 0; i < values.size(); ++i, ++column) {
        column = column == columns.size() ? 0 : column;
        bind(statement, static_cast<int>(i + 1), table.columns[columns[column]].form, values[i]);
      }
      sqlite3_step(statement);
      check(sqlite3_reset(statement));
      found += sqlite3_changes(database_.get());
    };
    tuples([&](ByteView chunk) {
      held.clear();
      while (!chunk.empty()) {
        chunk = split_tuple(chunk, fields);
        held.append_range(fields);
        if (!bulk || held.size() == together * columns.size()) {
          if (bulk && !many) {
            many = prepare(bulk_insert(table, together));
          }
          run(bulk ? many.get() : single, held);
          held.clear();
        }
      }
      for (size_t at = 0; at < held.size(); at += columns.size()) {
        run(single, Tuple(held).subspan(at, columns.size()));
      }
    });
    return found;
  }

  // Without a write-ahead log, anything less than FULL could damage the file.
  void set_lazy_commits(bool lazy) override {
    const bool is_safe = lazy && run_query("PRAGMA journal_mode")[0][0] == "wal";
    run_query(is_safe ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
  }

  void read(const SqlTable& table, std::span<const size_t> labels,
            const std::function<void(Tuple)>& visit) override {
    const SqliteStatement statement = prepare(fmt::format(
        "SELECT {}, {} FROM {}", dialect_.list(table, table.all),
        dialect_.list(table, labels, "iif(typeof(@) = 'blob', '0x' || hex(@), @ || '')"),
        dialect_.quoted(table.name)));
    std::vector<SqlField> fields(table.all.size() + labels.size());
    std::vector<u64> numbers(fields.size());
    while (sqlite3_step(statement.get()) == SQLITE_ROW) {
      for (size_t i = 0; i < fields.size(); ++i) {
        fields[i] =
            read_field(statement.get(), static_cast<int>(i),
                       i < table.all.size() ? table.columns[i].form : Form::text, numbers[i]);
      }
      visit(fields);
    }
    check(sqlite3_reset(statement.get()));
  }

 private:
  void check(int status) const {
    using Cause = RowRefused::Cause;
    if (status == SQLITE_OK) [[likely]] {
      return;
    }
    const std::string message = sqlite_message(database_.get());
    const int detail = sqlite3_extended_errcode(database_.get());
    if (status == SQLITE_CONSTRAINT || status == SQLITE_MISMATCH) {
      const bool duplicate =
          detail == SQLITE_CONSTRAINT_PRIMARYKEY || detail == SQLITE_CONSTRAINT_UNIQUE;
      throw RowRefused(duplicate ? Cause::duplicate : Cause::constraint, message);
    }
    if (status == SQLITE_TOOBIG) {
      throw RowRefused(Cause::too_long, message + "; use --lob limit:SIZE");
    }
    if (status == SQLITE_BUSY) {
      throw ConnectionLost("{}: {}", path_, message);
    }
    throw Error("{}: {}", path_, message);
  }

  SqliteStatement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
    return SqliteStatement(statement);
  }

  sqlite3_stmt* prepared(const std::string& sql) {
    SqliteStatement& statement = statements_[sql];
    if (!statement) {
      statement = prepare(sql);
    }
    return statement.get();
  }

  std::vector<SqlRow> run_query(const std::string& sql) {
    const SqliteStatement statement = prepare(sql);
    std::vector<SqlRow> rows;
    while (sqlite3_step(statement.get()) == SQLITE_ROW) {
      SqlRow& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
        const u8* text = sqlite3_column_text(statement.get(), i);
        row.emplace_back(ByteView(text, sqlite3_column_bytes(statement.get(), i)).chars());
      }
    }
    check(sqlite3_reset(statement.get()));
    return rows;
  }

  // OR FAIL overrides a table's own ON CONFLICT, which could drop rows, and needs no journal of its
  // own: the applier's savepoint undoes a statement that fails halfway.
  std::string statement_for(const SqlTable& table, Action action) const {
    if (action == Action::remove && table.key.empty()) {
      // A chain of ANDs can be only 1,000 long.
      return fmt::format(
          "DELETE FROM {0} WHERE _rowid_ = (SELECT _rowid_ FROM {0} WHERE ({1}) IS ({2}))",
          dialect_.quoted(table.name), dialect_.list(table, table.all),
          dialect_.list(table, table.all, "? COLLATE BINARY"));
    }
    std::string sql = row_statement(dialect_, table, action,
                                    [](size_t field) { return fmt::format("?{}", field + 1); });
    return action == Action::remove ? sql : sql.insert(sql.find(' '), " OR FAIL");
  }

  std::string bulk_insert(const SqlTable& table, size_t rows) const {
    std::string sql = statement_for(table, Action::insert);
    const std::string more = fmt::format(", ({})", dialect_.list(table, table.all, "?"));
    for (size_t row = 1; row < rows; ++row) {
      sql += more;
    }
    return sql;
  }

  void bind(sqlite3_stmt* statement, int at, Form form, const SqlField& field) const {
    if (!field) {
      check(sqlite3_bind_null(statement, at));
    } else if (form == Form::native_integer) {
      check(sqlite3_bind_int64(statement, at, field->get<i64>(0)));
    } else if (form == Form::native_double) {
      check(sqlite3_bind_double(statement, at, field->get<double>(0)));
    } else if (form == Form::bytes) {
      check(sqlite3_bind_blob64(statement, at, field->data(), field->size(), SQLITE_STATIC));
    } else {
      check(sqlite3_bind_text(statement, at, field->chars().data(), static_cast<int>(field->size()),
                              SQLITE_STATIC));
    }
  }

  // A value of another storage class than its form's gives bytes that no source value has.
  static SqlField read_field(sqlite3_stmt* statement, int at, Form form, u64& number) {
    const int found = sqlite3_column_type(statement, at);
    if (found == SQLITE_NULL) {
      return std::nullopt;
    }
    if (form == Form::native_integer && found == SQLITE_INTEGER) {
      number = sqlite3_column_int64(statement, at);
    } else if (form == Form::native_double && (found == SQLITE_FLOAT || found == SQLITE_INTEGER)) {
      number = std::bit_cast<u64>(sqlite3_column_double(statement, at));
    } else if (form != Form::native_integer && form != Form::native_double &&
               found == (form == Form::bytes ? SQLITE_BLOB : SQLITE_TEXT)) {
      const void* bytes = found == SQLITE_BLOB ? sqlite3_column_blob(statement, at)
                                               : sqlite3_column_text(statement, at);
      return ByteView(static_cast<const u8*>(bytes), sqlite3_column_bytes(statement, at));
    } else {
      return ByteView(std::string_view("\xff another storage class"));
    }
    return ByteView(reinterpret_cast<const u8*>(&number), sizeof number);
  }

  std::string path_;
  int lock_file_ = -1;
  std::unique_ptr<sqlite3, SqliteCloser> database_;
  std::unordered_map<std::string, SqliteStatement> statements_;
};

}  // namespace

std::unique_ptr<SqlDatabase> connect_sqlite(const SqlAccess& access) {
  std::string path = access.url.substr(access.url.find(':') + 1);
  if (path.starts_with("//")) {
    path.erase(0, 2);
  }
  if (path.empty()) {
    throw UsageError("--to sqlite: needs a file name, as in sqlite:copy.db");
  }
  return std::make_unique<SqliteDatabase>(path, access);
}

}  // namespace trnkit
