// A connection to MySQL or MariaDB whose failures are our exceptions.
#pragma once

#include <map>

#include "apply/sql/database.hpp"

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
  explicit MysqlConnection(const MysqlUrl& url);

  void query(std::string_view sql, const std::function<void(Tuple)>& visit);

  // Runs statements that change rows, and gives the sum of the rows that they matched. A warning
  // means that a value was changed to fit, and throws RowRefused.
  u64 modify(std::string_view statements);

 private:
  struct Closer {
    void operator()(st_mysql* connection) const;
  };

  [[noreturn]] void fail();

  std::unique_ptr<st_mysql, Closer> connection_;
};

}  // namespace trnkit
