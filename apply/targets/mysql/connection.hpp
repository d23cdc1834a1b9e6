// A connection to MySQL or MariaDB whose failures are our exceptions.
#pragma once

#include "apply/sql/database.hpp"
#include "apply/sql/watchdog.hpp"
#include "apply/targets/mysql/url.hpp"

struct st_mysql;

namespace trnkit {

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
