// Rows into PostgreSQL: binary COPY for inserts. Updates and deletes are copied to a temporary
// table and joined, unless they are too few to pay for it.
#pragma once

#include <set>

#include "apply/targets/postgresql/connection.hpp"

namespace trnkit {

class PgRowWriter {
 public:
  PgRowWriter(PgConnection& connection, const Dialect& dialect)
      : connection_(connection), dialect_(dialect) {}

  // As SqlDatabase's.
  u64 write(const SqlTable& table, Action action, size_t rows, const ChunkSource& tuples);
  void write_ahead(const std::function<void()>& writes);

 private:
  u64 write_each(const SqlTable& table, Action action, const ChunkSource& tuples);
  u64 write_together(const SqlTable& table, Action action, const ChunkSource& tuples);
  void check_claims();
  bool has_key_index(const SqlTable& table);
  void require_lossless_casts(const SqlTable& table, std::span<const size_t> columns,
                              const std::string& stage);

  PgConnection& connection_;
  const Dialect& dialect_;
  std::set<std::string> kept_stages_;
  std::optional<u64> claimed_;  // while writing ahead: the rows whose answers are not checked yet
};

// The columns of the table `t`, cast to the types that we would have given them.
std::string pg_columns_in_our_types(const Dialect& dialect, const SqlTable& table);

}  // namespace trnkit
