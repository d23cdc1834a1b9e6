#include "apply/sql/session.hpp"

#include <thread>

#include <absl/strings/str_join.h>

namespace trnkit {

SqlSession::SqlSession(const TargetOptions& options, bool to_write)
    : database_(sql_connector(options.url)({options.url, to_write, options.sql.timeout_seconds})),
      task_(options.task),
      task_literal_(database_->literal(options.task)),
      lock_seconds_(std::min(options.sql.timeout_seconds, 3U)) {}

void SqlSession::lock(unsigned lane) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(lock_seconds_);
  const auto name = [&](unsigned which) { return fmt::format("trnkit/{}/{}", task_, which); };
  bool held = false;
  unsigned other = lane == 0 ? 1 : kMostLanes;
  while (std::chrono::steady_clock::now() < deadline) {
    held = held || database_->try_lock(name(lane));
    while (held && other < kMostLanes && !database_->is_locked(name(other))) {
      ++other;
    }
    if (held && other == kMostLanes) {
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  throw TaskBusy(
      "another process is running the task '{}' on this target, or the server is still "
      "finishing the last statement of one",
      task_);
}

void SqlSession::create_control_tables() {
  const bool mysql = dialect().product == Product::mysql;
  const auto create = [&](const char* name, const std::string& columns) {
    if (!has_table(name)) {
      database_->execute(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}){}", name, columns,
                                     dialect().table_options));
    }
  };
  const char* text = mysql ? "longtext" : "text";
  create(kStateTable,
         fmt::format("task varchar(64) NOT NULL, entry varchar(128) NOT NULL, value {} NOT NULL, "
                     "PRIMARY KEY (task, entry)",
                     text));
  create(kExceptionsTable,
         fmt::format("task varchar(64) NOT NULL, table_name {0} NOT NULL, error_time {1} NOT NULL "
                     "DEFAULT CURRENT_TIMESTAMP, commit_lsn {0}, operation {0}, row_key {0}, "
                     "row_data {0}, error {0}",
                     text, mysql ? "datetime" : "timestamp"));
}

void SqlSession::begin_reading() {
  const Product product = dialect().product;
  database_->execute(product == Product::sqlite  ? "BEGIN"
                     : product == Product::mysql ? "START TRANSACTION WITH CONSISTENT SNAPSHOT"
                                                 : "BEGIN ISOLATION LEVEL REPEATABLE READ");
}

Ledger SqlSession::read_ledger() {
  Ledger ledger;
  if (has_table(kStateTable)) {
    for (SqlRow& row : database_->query(fmt::format("SELECT entry, value FROM {} WHERE task = {}",
                                                    kStateTable, task_literal_))) {
      ledger[row[0]] = std::move(row[1]);
    }
  }
  return ledger;
}

std::vector<SqlRow> SqlSession::entries_of_others(const std::string& prefix) {
  return database_->query(
      fmt::format("SELECT task, value FROM {} WHERE task <> {} AND entry LIKE {}", kStateTable,
                  task_literal_, database_->literal(prefix + "%")));
}

void SqlSession::begin() {
  if (!in_transaction_) {
    database_->execute(dialect().product == Product::sqlite ? "BEGIN IMMEDIATE" : "BEGIN");
    in_transaction_ = true;
  }
}

void SqlSession::execute(const std::string& sql) {
  begin();
  database_->execute(sql);
}

void SqlSession::execute_ddl(const std::string& sql) {
  if (dialect().commits_at_ddl()) {
    commit();
  } else {
    begin();
  }
  try {
    database_->execute(sql);
  } catch (Error& error) {
    error.add_context(sql.substr(0, sql.find(" (\n")));
    throw;
  }
}

void SqlSession::store(const Ledger& updates) {
  for (const auto& [name, value] : updates) {
    unstored_[name] = value;
  }
}

// In as many statements as the target's limit on one needs.
void SqlSession::execute_for_all(const std::string& head, std::span<const std::string> items,
                                 const std::string& tail) {
  if (items.empty()) {
    return;
  }
  const std::string sql = head + absl::StrJoin(items.begin(), items.end(), ", ") + tail;
  if (sql.size() <= dialect().longest_statement || items.size() == 1) {
    return execute(sql);
  }
  execute_for_all(head, items.first(items.size() / 2), tail);
  execute_for_all(head, items.subspan(items.size() / 2), tail);
}

void SqlSession::write_ledger() {
  std::vector<std::string> erased;
  std::vector<std::string> rows;
  for (const auto& [name, value] : std::exchange(unstored_, {})) {
    if (value.empty()) {
      erased.push_back(database_->literal(name));
    } else {
      rows.push_back(fmt::format("({}, {}, {})", task_literal_, database_->literal(name),
                                 database_->literal(value)));
    }
  }
  execute_for_all(
      fmt::format("DELETE FROM {} WHERE task = {} AND entry IN (", kStateTable, task_literal_),
      erased, ")");
  execute_for_all(fmt::format("INSERT INTO {} (task, entry, value) VALUES ", kStateTable), rows,
                  dialect().product == Product::mysql
                      ? " ON DUPLICATE KEY UPDATE value = VALUES(value)"
                      : " ON CONFLICT (task, entry) DO UPDATE SET value = excluded.value");
}

// A row that is too long for the target is too long for this statement too.
void SqlSession::reject(const Rejection& rejection) {
  const auto insert_with = [&](const std::string& row) {
    std::string values = task_literal_;
    for (const std::string& text : {rejection.table, to_string(rejection.commit),
                                    rejection.operation, rejection.key, row, rejection.error}) {
      values += ", " + database_->literal(text);
    }
    return fmt::format(
        "INSERT INTO {} (task, table_name, commit_lsn, operation, row_key, row_data, error) "
        "VALUES ({})",
        kExceptionsTable, values);
  };
  const std::string whole = insert_with(rejection.row);
  execute(whole.size() <= dialect().longest_statement ? whole : insert_with(""));
}

void SqlSession::forget_rejections(const std::string& table) {
  execute(fmt::format("DELETE FROM {} WHERE task = {} AND table_name = {}", kExceptionsTable,
                      task_literal_, database_->literal(table)));
}

void SqlSession::set_lazy_commits(bool lazy) {
  if (std::exchange(is_lazy_, lazy) != lazy) {
    database_->set_lazy_commits(lazy);
  }
}

void SqlSession::commit() {
  write_ledger();
  if (std::exchange(in_transaction_, false)) {
    database_->execute("COMMIT");
  }
}

// A savepoint has its price: SQLite journals every page again, and PostgreSQL nests a transaction.
std::optional<RowRefused> SqlSession::attempt(const std::function<void()>& work) {
  const bool nested = in_transaction_;
  nested ? execute("SAVEPOINT trnkit") : begin();
  std::optional<RowRefused> refusal;
  try {
    work();
  } catch (const RowRefused& error) {
    refusal = error;
    execute(nested ? "ROLLBACK TO SAVEPOINT trnkit" : "ROLLBACK");
    in_transaction_ = nested;
  }
  if (nested) {
    execute("RELEASE SAVEPOINT trnkit");
  }
  return refusal;
}

std::map<std::string, u64> SqlSession::rejections() {
  std::map<std::string, u64> counts;
  if (has_table(kExceptionsTable)) {
    for (const SqlRow& row : database_->query(
             fmt::format("SELECT table_name, count(*) FROM {} WHERE task = {} GROUP BY table_name",
                         kExceptionsTable, task_literal_))) {
      counts[row[0]] = std::stoull(row[1]);
    }
  }
  return counts;
}

}  // namespace trnkit
