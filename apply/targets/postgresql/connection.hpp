// A libpq connection whose failures are our exceptions.
#pragma once

#include <unordered_map>

#include "apply/sql/database.hpp"
#include "apply/sql/watchdog.hpp"
#include "apply/targets/postgresql/libpq.hpp"

namespace trnkit {

class PgConnection {
 public:
  explicit PgConnection(const SqlAccess& access);

  // From here on, a statement may take as long as the server is seen to work on it.
  void allow_long_statements();

  std::vector<SqlRow> query(const std::string& sql);
  std::string literal(std::string_view text);

  // These give the number of rows that the statement affected.
  u64 modify(const std::string& sql);
  u64 run_prepared(const std::string& sql, Tuple binary_parameters);
  u64 copy_in(const std::string& destination, const ChunkSource& tuples);

  void copy_out(const std::string& select, const std::function<void(Tuple)>& visit);

 private:
  struct Closer {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(char* text) const { PQfreemem(text); }
  };
  using Result = std::unique_ptr<PGresult, Closer>;

  [[noreturn]] void throw_lost(const std::string& message) const;
  PGresult* exec(const std::string& sql);
  PGresult* next_result();
  bool end_copy(const char* complaint);
  Result checked(PGresult* result);
  u64 affected(PGresult* result);
  u64 finish_copy();
  void send(ByteView bytes);

  std::unique_ptr<PGconn, Closer> connection_;
  std::unordered_map<std::string, std::string> prepared_;  // names, by SQL
  std::atomic<int> backend_ = 0;
  std::optional<Watchdog> watchdog_;
};

}  // namespace trnkit
