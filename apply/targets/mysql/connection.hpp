// A connection to MySQL or MariaDB whose failures are our exceptions.
#pragma once

#include <map>

#include "apply/sql/database.hpp"
#include "apply/sql/watchdog.hpp"

struct st_mysql;

namespace trnkit {

// mysql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE
struct MysqlUrl {
  // Throws UsageError, which never quotes the URL.
  explicit MysqlUrl(std::string_view url);

  std::string user;
  std::optional<std::string> password;
  std::string host;
  unsigned port = 0;
  std::string database;
  std::map<std::string, std::string> parameters;
};

class MysqlConnection {
 public:
  MysqlConnection(const MysqlUrl& url, unsigned timeout_seconds);

  // From here on, a statement may take as long as the server is seen to work on it.
  void allow_long_statements();

  void query(std::string_view sql, const std::function<void(Tuple)>& visit);

  // Runs statements that change rows, and counts the rows that they matched. A warning
  // means that a value was changed to fit, and throws RowRefused.
  RowTally modify(std::string_view statements);

  // How many rows of the last INSERT met one with their key. Unknown after that of a single row.
  std::optional<u64> duplicates();

 private:
  struct Closer {
    void operator()(st_mysql* connection) const;
  };

  [[noreturn]] void fail();
  int send(std::string_view sql);

  std::unique_ptr<st_mysql, Closer> connection_;
  std::atomic<u64> session_ = 0;
  std::optional<Watchdog> watchdog_;
};

}  // namespace trnkit
