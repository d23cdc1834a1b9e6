// Rows into MySQL and MariaDB: many to a statement, in strict mode. LOAD DATA LOCAL would turn
// errors into warnings, and servers disable it by default.
#pragma once

#include "apply/targets/mysql/connection.hpp"

namespace trnkit {

struct MysqlPattern;

class MysqlRowWriter {
 public:
  MysqlRowWriter(MysqlConnection& connection, const Dialect& dialect, bool mariadb)
      : connection_(connection), dialect_(dialect), mariadb_(mariadb) {}

  // As SqlDatabase's.
  u64 write(const SqlTable& table, Action action, size_t rows, const ChunkSource& tuples);
  void write_ahead(const std::function<void()>& writes);

 private:
  u64 run(const SqlTable& table, Action action, const MysqlPattern& pattern,
          const ChunkSource& tuples);
  u64 submit(std::string_view sql, size_t rows, bool is_upsert);
  void check_claims();

  MysqlConnection& connection_;
  const Dialect& dialect_;
  bool mariadb_;
  bool writes_ahead_ = false;
  std::string queue_;  // statements that are not sent yet
  u64 claimed_ = 0;    // their rows
};

// In quotes, with escapes.
void append_mysql_string(Buffer& out, ByteView text);

}  // namespace trnkit
