// What a careful engineer would write to apply the changes of `orders`, given them ready in memory.
//
//   bench_peer METHOD CONNECTION TABLE FILE COUNT
//
// Each line of FILE has I, U or D, 1 if a commit follows, and the row's seven values, between tabs.
// It applies whole transactions until COUNT changes are done, and prints how many and the seconds.
#include <array>
#include <chrono>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_split.h>
#include <libpq-fe.h>
#include <mysql.h>
#include <sqlite3.h>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace trnkit {
namespace {

constexpr size_t kValues = 7;
constexpr size_t kIntegers = 3;
constexpr size_t kChangesInLargeBatch = 100'000;

enum Kind : u8 { kInsert, kUpdate, kDelete };

struct PeerChange {
  Kind kind;
  bool commits;
  std::array<std::string, kValues> values;
  std::array<long long, kIntegers> integers;
  std::string copy_line;
};
using PeerChanges = std::span<PeerChange>;

std::vector<PeerChange> read_changes(const std::string& path, size_t count) {
  std::vector<PeerChange> changes;
  std::ifstream in(path);
  for (std::string line; (changes.size() < count || (count != 0 && !changes.back().commits)) &&
                         std::getline(in, line);) {
    PeerChange& change = changes.emplace_back();
    change.kind = line[0] == 'I' ? kInsert : line[0] == 'U' ? kUpdate : kDelete;
    change.commits = line[2] == '1';
    const std::vector<std::string> values = absl::StrSplit(line.substr(4), '\t');
    std::copy_n(values.begin(), kValues, change.values.begin());
    for (size_t i = 0; i < kIntegers; ++i) {
      change.integers[i] = std::stoll(values[i]);
    }
    change.copy_line = line.substr(4) + "\n";
  }
  return changes;
}

// By Kind. `mark` stands before a parameter's number. An update sets what `orders` changes.
std::array<std::string, 3> statements(const std::string& table, char mark) {
  return {
      fmt::format("INSERT INTO {0} VALUES ({1}1, {1}2, {1}3, {1}4, {1}5, {1}6, {1}7)", table, mark),
      fmt::format("UPDATE {0} SET qty = {1}1, price = {1}2, status = {1}3 WHERE id = {1}4", table,
                  mark),
      fmt::format("DELETE FROM {0} WHERE id = {1}1", table, mark)};
}

std::span<const size_t> parameters_of(Kind kind) {
  static const std::vector<size_t> columns[] = {{0, 1, 2, 3, 4, 5, 6}, {2, 3, 5, 0}, {0}};
  return columns[kind];
}

class Postgres {
 public:
  Postgres(const std::string& url, std::string table)
      : connection_(PQconnectdb(url.c_str()), PQfinish), table_(std::move(table)) {
    const auto texts = statements(table_, '$');
    for (size_t kind = 0; kind < texts.size(); ++kind) {
      check(PQprepare(connection_.get(), kNames[kind], texts[kind].c_str(), 0, nullptr));
    }
  }

  void apply_prepared(PeerChanges changes) {
    bool open = false;
    for (const PeerChange& change : changes) {
      if (!open) {
        run("BEGIN");
      }
      std::array<const char*, kValues> values{};
      int count = 0;
      for (const size_t column : parameters_of(change.kind)) {
        values[count++] = change.values[column].c_str();
      }
      check(PQexecPrepared(connection_.get(), kNames[change.kind], count, values.data(), nullptr,
                           nullptr, 0));
      open = !change.commits;
      if (!open) {
        run("COMMIT");
      }
    }
  }

  void apply_netted(PeerChanges changes) {
    run("CREATE TEMP TABLE changed (LIKE " + table_ +
        ") ON COMMIT DELETE ROWS;"
        "CREATE TEMP TABLE gone (id bigint) ON COMMIT DELETE ROWS");
    while (!changes.empty()) {
      const size_t count = std::min(changes.size(), kChangesInLargeBatch);
      apply_batch(changes.first(count));
      changes = changes.subspan(count);
    }
  }

 private:
  static constexpr const char* kNames[] = {"add", "change", "remove"};

  void apply_batch(PeerChanges changes) {
    absl::flat_hash_map<long long, size_t> places;
    std::vector<std::pair<bool, const PeerChange*>> net;  // whether it is new, and its last change
    for (const PeerChange& change : changes) {
      const auto [place, is_first] = places.try_emplace(change.integers[0], net.size());
      if (is_first) {
        net.emplace_back(change.kind == kInsert, nullptr);
      }
      net[place->second].second = &change;
    }
    std::array<std::string, 3> data;
    for (const auto& [is_new, last] : net) {
      if (last->kind != kDelete) {
        data[is_new ? kInsert : kUpdate] += last->copy_line;
      } else if (!is_new) {
        data[kDelete].append(last->values[0]).append("\n");
      }
    }
    run("BEGIN");
    copy("gone", data[kDelete]);
    copy("changed", data[kUpdate]);
    run(
        fmt::format("ANALYZE gone, changed; DELETE FROM {0} t USING gone g WHERE t.id = g.id;"
                    "UPDATE {0} t SET cust = c.cust, qty = c.qty, price = c.price, at = c.at,"
                    " status = c.status, note = c.note FROM changed c WHERE t.id = c.id",
                    table_));
    copy(table_, data[kInsert]);
    run("COMMIT");
  }

  void copy(const std::string& table, const std::string& data) {
    run("COPY " + table + " FROM STDIN");
    PQputCopyData(connection_.get(), data.data(), static_cast<int>(data.size()));
    PQputCopyEnd(connection_.get(), nullptr);
    while (PGresult* result = PQgetResult(connection_.get())) {
      check(result);
    }
  }

  void run(const std::string& sql) { check(PQexec(connection_.get(), sql.c_str())); }

  void check(PGresult* result) {
    const ExecStatusType status = PQresultStatus(result);
    PQclear(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_COPY_IN) {
      throw Error("PostgreSQL: {}", PQerrorMessage(connection_.get()));
    }
  }

  std::shared_ptr<PGconn> connection_;
  std::string table_;
};

// `address` is USER:PASSWORD@HOST:PORT/DATABASE.
void apply_to_mysql(const std::string& address, const std::string& table, PeerChanges changes) {
  const std::vector<std::string> parts = absl::StrSplit(address, absl::ByAnyChar(":@/"));
  const std::shared_ptr<MYSQL> connection(mysql_init(nullptr), mysql_close);
  if (mysql_real_connect(connection.get(), parts.at(2).c_str(), parts[0].c_str(), parts[1].c_str(),
                         parts.at(4).c_str(), std::stoi(parts[3]), nullptr, 0) == nullptr) {
    throw Error("MySQL: {}", mysql_error(connection.get()));
  }
  mysql_autocommit(connection.get(), 0);
  std::vector<std::shared_ptr<MYSQL_STMT>> prepared;
  for (std::string text : statements(table, '?')) {
    for (size_t mark = 0; (mark = text.find('?', mark + 1)) != std::string::npos;) {
      text.erase(mark + 1, 1);
    }
    prepared.emplace_back(mysql_stmt_init(connection.get()), mysql_stmt_close);
    mysql_stmt_prepare(prepared.back().get(), text.data(), text.size());
  }
  for (PeerChange& change : changes) {
    std::array<MYSQL_BIND, kValues> binds{};
    MYSQL_BIND* bind = binds.data();
    for (const size_t column : parameters_of(change.kind)) {
      bind->buffer_type = column < kIntegers ? MYSQL_TYPE_LONGLONG : MYSQL_TYPE_STRING;
      bind->buffer = column < kIntegers ? static_cast<void*>(&change.integers[column])
                                        : change.values[column].data();
      bind++->buffer_length = change.values[column].size();
    }
    MYSQL_STMT* statement = prepared[change.kind].get();
    if (mysql_stmt_bind_param(statement, binds.data()) != 0 || mysql_stmt_execute(statement) != 0 ||
        (change.commits && mysql_commit(connection.get()) != 0)) {
      throw Error("MySQL: {}{}", mysql_stmt_error(statement), mysql_error(connection.get()));
    }
  }
}

void apply_to_sqlite(const std::string& path, const std::string& table, PeerChanges changes) {
  sqlite3* file = nullptr;
  sqlite3_open_v2(path.c_str(), &file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  const std::shared_ptr<sqlite3> closer(file, sqlite3_close_v2);
  const auto check = [&](int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE) {
      throw Error("SQLite: {}", sqlite3_errmsg(file));
    }
  };
  check(sqlite3_exec(file, "PRAGMA cache_size = -262144; PRAGMA synchronous = NORMAL; BEGIN",
                     nullptr, nullptr, nullptr));
  std::vector<std::shared_ptr<sqlite3_stmt>> prepared;
  for (const std::string& text : statements(table, '?')) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(file, text.c_str(), -1, &statement, nullptr));
    prepared.emplace_back(statement, sqlite3_finalize);
  }
  size_t done = 0;
  for (const PeerChange& change : changes) {
    sqlite3_stmt* statement = prepared[change.kind].get();
    int number = 0;
    for (const size_t column : parameters_of(change.kind)) {
      const std::string& text = change.values[column];
      check(column < kIntegers ? sqlite3_bind_int64(statement, ++number, change.integers[column])
                               : sqlite3_bind_text(statement, ++number, text.data(),
                                                   static_cast<int>(text.size()), SQLITE_STATIC));
    }
    check(sqlite3_step(statement));
    sqlite3_reset(statement);
    if (++done % kChangesInLargeBatch == 0) {
      check(sqlite3_exec(file, "COMMIT; BEGIN", nullptr, nullptr, nullptr));
    }
  }
  check(sqlite3_exec(file, "COMMIT", nullptr, nullptr, nullptr));
}

void run_peer(const std::vector<std::string>& arguments) {
  if (arguments.size() != 5) {
    throw UsageError("usage: bench_peer METHOD CONNECTION TABLE FILE COUNT");
  }
  const std::string& method = arguments[0];
  std::vector<PeerChange> changes = read_changes(arguments[3], std::stoull(arguments[4]));
  const auto start = std::chrono::steady_clock::now();
  if (method == "postgresql-prepared") {
    Postgres(arguments[1], arguments[2]).apply_prepared(changes);
  } else if (method == "postgresql-netted") {
    Postgres(arguments[1], arguments[2]).apply_netted(changes);
  } else if (method == "mysql-prepared") {
    apply_to_mysql(arguments[1], arguments[2], changes);
  } else if (method == "sqlite") {
    apply_to_sqlite(arguments[1], arguments[2], changes);
  } else {
    throw UsageError("there is no method {}", method);
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{} {}\n", changes.size(), took.count());
}

}  // namespace
}  // namespace trnkit

int main(int argc, char** argv) {
  try {
    trnkit::run_peer({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "bench_peer: {}\n", error.what());
    return 1;
  }
}
