// MySQL and MariaDB: the settings of a connection, its locks, and what its catalog says.
//
// Shapes travel in the server's own format, which has x first under every SRID. So MySQL's
// latitude-first reading of WKT for SRID 4326 plays no part.
#include <algorithm>
#include <charconv>

#include <absl/strings/str_join.h>

#include "apply/ledger.hpp"
#include "apply/sql/wire_forms.hpp"
#include "apply/targets/mysql/row_writer.hpp"
#include "apply/targets/mysql/types.hpp"

namespace trnkit {
namespace {

// For RENAME COLUMN, the collations, and an upsert's alias.
void require_version(const std::string& text, bool mariadb) {
  std::array<int, 3> version = {};
  const char* end = text.data() + text.size();
  const char* at = text.data();
  for (int& number : version) {
    at = std::min(std::from_chars(at, end, number).ptr + 1, end);
  }
  if (version < (mariadb ? std::array{10, 5, 2} : std::array{8, 0, 19})) {
    throw UsageError("the server's version {} is too old; it takes MySQL 8.0.19 or MariaDB 10.5.2",
                     text);
  }
}

// From the server's spelling to ours. The new fields lie in `texts`.
void respell_floats(const SqlTable& table, std::span<SqlField> fields, std::span<Buffer> texts) {
  for (const size_t i : table.all) {
    if (fields[i] && table.columns[i].form == Form::float_text) {
      const std::string_view text = fields[i]->chars();
      double value = 0;
      std::from_chars(text.data(), text.data() + text.size(), value);
      texts[i].clear();
      append_double_text(texts[i], value);
      fields[i] = texts[i].view();
    }
  }
}

class MysqlDatabase : public SqlDatabase {
 public:
  MysqlDatabase(const MysqlUrl& url, const SqlAccess& access)
      : connection_(url, access.timeout_seconds) {
    constexpr size_t kPacketSlack = 4096;
    connection_.allow_long_statements();
    const SqlRow facts =
        rows_of("SELECT version(), @@lower_case_table_names, @@max_allowed_packet")[0];
    const bool mariadb = facts[0].contains("MariaDB");
    require_version(facts[0], mariadb);
    // Under these, neither case, accents nor trailing spaces make two keys equal.
    const std::string collation = mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
    dialect_ = {
        .product = Product::mysql,
        .quote = '`',
        .longest_name = 64,
        .tables_ignore_case = facts[1] != "0",
        .database = url.database,
        .table_options =
            " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=" + collation,
        .reserved_columns = {"db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"},
        .longest_statement = std::stoull(facts[2]) - kPacketSlack};
    rows_of(fmt::format(
        "SET NAMES utf8mb4 COLLATE {0}, sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,"
        "NO_ENGINE_SUBSTITUTION,PAD_CHAR_TO_FULL_LENGTH', time_zone = '+00:00', foreign_key_checks "
        "= 0, sql_notes = 0, "
        "autocommit = 1, sql_safe_updates = 0, wait_timeout = 2147483, net_write_timeout = 3600, "
        "lock_wait_timeout = {1}, innodb_lock_wait_timeout = {1}, lc_messages = 'en_US', "
        "sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, @trnkit = 1",
        collation, access.timeout_seconds));
    rows_of(access.to_write ? "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
                            : "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    writer_.emplace(connection_, dialect_, mariadb);
  }

  std::vector<SqlRow> query(const std::string& sql) override { return rows_of(sql); }

  std::string literal(std::string_view text) override {
    Buffer quoted;
    append_mysql_string(quoted, text);
    return std::string(quoted.chars());
  }

  bool try_lock(const std::string& name) override {
    return rows_of(fmt::format("SELECT GET_LOCK({}, 0)", lock_name(name)))[0][0] == "1";
  }
  bool is_locked(const std::string& name) override {
    return rows_of(fmt::format("SELECT IS_FREE_LOCK({})", lock_name(name)))[0][0] != "1";
  }

  MappedType map_type(const NeutralType& type) override { return mysql_type(type); }
  void fit(SqlTable& table) override { fit_to_mysql(table); }
  void adapt(SqlColumn& column, const FoundColumn& found) override {
    adapt_to_mysql(column, found);
  }

  std::optional<FoundTable> inspect(const TableName& table) override {
    if (!exists(table)) {
      return std::nullopt;
    }
    FoundTable found;
    for (SqlRow& row : rows_of("SHOW COLUMNS FROM " + dialect_.quoted(table))) {
      found.columns.push_back(
          {std::move(row[0]), std::move(row[1]), row[5].contains(" GENERATED")});
    }
    return found;
  }

  void prepare_to_write(SqlTable& table) override {
    if (!is_transactional(table.name)) {
      throw UsageError(
          "{} is not transactional, so its rows cannot commit with the position; "
          "make it InnoDB",
          table.name.text());
    }
    for (const SqlRow& trigger :
         catalog("trigger_name, action_statement", "triggers", "event_object", table.name)) {
      if (!trigger[2].contains("@trnkit")) {
        throw UsageError(
            "{} has the trigger {}, whose effects the log already holds, and no privilege lets a "
            "MySQL connection switch it off. Drop it until cut-over (that needs the TRIGGER "
            "privilege), or put its body inside IF @trnkit IS NULL THEN ... END IF",
            table.name.text(), trigger[1]);
      }
    }
    std::vector<std::string> unique;
    bool only_key = true;
    for (const SqlRow& part : rows_of("SHOW INDEX FROM " + dialect_.quoted(table.name))) {
      if (part[1] == "0") {
        only_key &= part[2] == "PRIMARY" && part[7].empty();
        unique.push_back(dialect_.quoted(part[4]));
      }
    }
    table.unique_only_by_key = only_key && !unique.empty() &&
                               absl::StrJoin(unique, ", ") == dialect_.list(table, table.key);
  }

  // Without the privilege, information_schema leaves triggers out.
  void require_visible_triggers(const TableName& table) override {
    for (const SqlRow& grant : rows_of("SHOW GRANTS")) {
      if (grants_triggers(grant[0], table)) {
        return;
      }
    }
    throw UsageError(
        "{} may have triggers, which must not fire and which this user cannot see. It needs: GRANT "
        "TRIGGER ON {}.* TO {}",
        table.text(), dialect_.quoted(dialect_.database), rows_of("SELECT current_user()")[0][0]);
  }

  u64 write(const SqlTable& table, Action action, size_t rows, const ChunkSource& tuples) override {
    return writer_->write(table, action, rows, tuples);
  }
  void write_ahead(const std::function<void()>& writes) override { writer_->write_ahead(writes); }

  void read(const SqlTable& table, std::span<const size_t> labels,
            const std::function<void(Tuple)>& visit) override {
    std::string list;
    for (const size_t i : table.all) {
      list += dialect_.list(table, {&i, 1}, in_our_form(table.columns[i])) + ", ";
    }
    for (const size_t i : labels) {
      const bool binary = is_mysql_binary(table.columns[i]);
      list += dialect_.list(table, {&i, 1}, binary ? "concat('0x', hex(left(@, 99))), " : "@, ");
    }
    std::vector<Buffer> floats(table.all.size());
    std::vector<SqlField> fields;
    connection_.query(fmt::format("SELECT {}1 FROM {}", list, dialect_.quoted(table.name)),
                      [&](Tuple found) {
                        fields.assign(found.begin(), found.end());
                        respell_floats(table, fields, floats);
                        visit(fields);
                      });
  }

  // InnoDB itself moves past every value that is inserted, but netted rows never were.
  void advance_identity(const TableName& table, const std::string& column, i64 highest) override {
    const std::string name = dialect_.quoted(table);
    const std::string text = highest == 0 ? "" : rows_of("SHOW CREATE TABLE " + name)[0][1];
    const size_t counter = text.find(kCounter, text.rfind("\n)"));
    const i64 next =
        counter == std::string::npos ? 1 : std::stoll(text.substr(counter + kCounter.size()));
    if (next <= highest && text.contains(dialect_.quoted(column)) &&
        text.contains(" AUTO_INCREMENT")) {
      rows_of(
          fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}", name, static_cast<u64>(highest) + 1));
    }
  }

  std::string definition(const TableName& table) override {
    if (!exists(table)) {
      return {};
    }
    // The options at its end hold the AUTO_INCREMENT counter, which a restart can change.
    const std::string text = rows_of("SHOW CREATE TABLE " + dialect_.quoted(table))[0][1];
    return text.substr(0, text.rfind("\n)"));
  }

 private:
  static constexpr std::string_view kCounter = " AUTO_INCREMENT=";

  std::vector<SqlRow> rows_of(const std::string& sql) {
    std::vector<SqlRow> rows;
    connection_.query(sql, [&](Tuple fields) {
      SqlRow& row = rows.emplace_back();
      for (const SqlField& field : fields) {
        row.emplace_back(field ? field->chars() : "");
      }
    });
    return rows;
  }

  // "GRANT SELECT, TRIGGER ON `shop\_%`.* TO ...", in which a database can be a pattern.
  bool grants_triggers(const std::string& grant, const TableName& table) {
    const size_t on = grant.find(" ON ");
    const size_t to = grant.find(" TO ", on);
    const std::string privileges = grant.substr(0, on);
    if (to == std::string::npos || !privileges.starts_with("GRANT ") ||
        (!privileges.contains(" TRIGGER") && privileges != "GRANT ALL PRIVILEGES")) {
      return false;
    }
    const std::string object = grant.substr(on + 4, to - on - 4);
    const std::string database = dialect_.quoted(dialect_.database);
    return object == "*.*" || object == database + "." + dialect_.quoted(table) ||
           rows_of(fmt::format("SELECT {} LIKE {}", literal(database + ".*"),
                               literal(object)))[0][0] == "1";
  }

  // Locks belong to the whole server, and their names are short.
  std::string lock_name(const std::string& name) {
    return literal("trnkit/" + fingerprint(dialect_.database + "/" + name));
  }

  // Rows of information_schema about a table, after its name. That may be compared without case.
  std::vector<SqlRow> catalog(const char* columns, const char* view, const std::string& prefix,
                              const TableName& table) {
    const std::string name = prefix + (prefix == "table" ? "_name" : "_table");
    std::vector<SqlRow> rows = rows_of(
        fmt::format("SELECT {0}, {1} FROM information_schema.{2} WHERE {3}_schema = database() "
                    "AND {0} = {4}",
                    name, columns, view, prefix, literal(table.name)));
    std::erase_if(rows, [&](const SqlRow& row) {
      return !dialect_.tables_ignore_case && row[0] != table.name;
    });
    return rows;
  }

  // Asked for no more than names, the server need not open the table.
  bool exists(const TableName& table) { return !catalog("1", "tables", "table", table).empty(); }

  bool is_transactional(const TableName& table) {
    const std::string engine = catalog("engine", "tables", "table", table).at(0)[1];
    return engine == "InnoDB" ||
           !rows_of(
                "SELECT 1 FROM information_schema.engines WHERE transactions = 'YES' AND "
                "engine = " +
                literal(engine))
                .empty();
  }

  // An expression of the column @ that the server prints as we spell the value.
  static std::string in_our_form(const SqlColumn& column) {
    const NeutralType type = neutral_type(column.source_type);
    if (column.form == Form::micro_time && type.kind != Neutral::date) {
      return type.kind == Neutral::time ? "CAST(@ AS time(6))" : "CAST(@ AS datetime(6))";
    }
    if (column.found_type.starts_with("decimal") ||
        (column.fraction_digits && type.kind == Neutral::decimal)) {
      return fmt::format("CAST(@ AS decimal(65,{}))", column.companion ? 0 : type.scale);
    }
    if (column.drops_spaces) {
      return "rtrim(@)";
    }
    return column.form == Form::float_text ? "@ + 0e0" : "@";
  }

  MysqlConnection connection_;
  std::optional<MysqlRowWriter> writer_;
};

}  // namespace

std::unique_ptr<SqlDatabase> connect_mysql(const SqlAccess& access) {
  return std::make_unique<MysqlDatabase>(MysqlUrl(access.url), access);
}

}  // namespace trnkit
