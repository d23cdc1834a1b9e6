#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/error.hpp"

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

// Says how to write one.
UsageError bad_mysql_url();

}  // namespace trnkit
