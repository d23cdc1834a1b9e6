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
  u64 copy_in(const std::string& destination, const ChunkSource& tuples);

  // Sends a statement without waiting for its answer. Before any other call, either settle(), which
  // throws the first error among those that were sent, or discard().
  void send_ahead(const std::string& sql, Tuple binary_parameters);
  RowTally settle();
  void discard();

  void copy_out(const std::string& select, const std::function<void(Tuple)>& visit);

 private:
  struct Closer {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(char* text) const { PQfreemem(text); }
  };
  using Result = std::unique_ptr<PGresult, Closer>;

  [[noreturn]] void throw_lost(const std::string& message) const;
  template <class Call>
  void require_sent(Call call);
  const std::string* prepared_name(const std::string& sql);
  Result collect_answers();
  PGresult* exec(const std::string& sql);
  PGresult* next_result();
  bool end_copy(const char* complaint);
  Result checked(PGresult* result);
  u64 affected(PGresult* result);
  u64 finish_copy();
  void send(ByteView bytes);

  std::unique_ptr<PGconn, Closer> connection_;
  std::unordered_map<std::string, std::string> prepared_;  // names, by SQL
  u64 names_given_ = 0;
  std::vector<std::string> unanswered_;  // the SQL of one that prepares, and else empty
  RowTally tally_;
  std::atomic<int> backend_ = 0;
  std::optional<Watchdog> watchdog_;
};

}  // namespace trnkit
