#include "apply/targets/postgresql/row_writer.hpp"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "apply/ledger.hpp"

namespace trnkit {
namespace {

constexpr size_t kFewestToCopy = 32;
constexpr size_t kFewestToJoin = 256;
constexpr size_t kFewestToMatchInOneScan = 4;

bool needs_casts(const SqlTable& table, std::span<const size_t> columns) {
  return std::ranges::any_of(columns,
                             [&](size_t i) { return !table.columns[i].found_type.empty(); });
}

std::string join_with_stage(const Dialect& dialect, const SqlTable& table, Action action,
                            const std::string& stage) {
  const auto each = [&](std::span<const size_t> columns, const char* left, const char* separator) {
    std::string text;
    for (const size_t i : columns) {
      const SqlColumn& column = table.columns[i];
      const std::string name = dialect.quoted(column.name);
      text += fmt::format("{}{}s.{}{}{}", text.empty() ? "" : separator,
                          left == nullptr ? "" : left + name + " = ", name,
                          column.found_type.empty() ? "" : "::", column.found_type);
    }
    return text;
  };
  const std::string name = dialect.quoted(table.name);
  const std::string match = table.key.empty() ? "true" : each(table.key, "t.", " AND ");
  if (action == Action::insert) {
    return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {} s", name,
                       dialect.list(table, table.all), each(table.all, nullptr, ", "), stage);
  }
  if (action == Action::update) {
    return fmt::format("UPDATE {} t SET {} FROM {} s WHERE {}", name,
                       each(updated_columns(table), "", ", "), stage, match);
  }
  return fmt::format("DELETE FROM {} t USING {} s WHERE {}", name, stage, match);
}

// As many of each row as are staged. Rows compare as text: that is exact, takes NULL for a value,
// and works for every type.
std::string delete_equal_rows(const Dialect& dialect, const SqlTable& table,
                              const std::string& stage) {
  return fmt::format(
      "DELETE FROM {0} d USING (SELECT t.tableoid part, t.ctid place, s.n, row_number() OVER "
      "(PARTITION BY s.k) nth FROM {0} t JOIN (SELECT ROW({1})::text k, count(*) n FROM "
      "{3} r GROUP BY 1) s ON ROW({2})::text = s.k) m "
      "WHERE d.tableoid = m.part AND d.ctid = m.place AND m.nth <= m.n",
      dialect.quoted(table.name), dialect.list(table, table.all, "r.@"),
      pg_columns_in_our_types(dialect, table), stage);
}

// The comparisons of single columns only spare most rows the conversion to text.
template <class Parameter>
std::string delete_equal_row(const Dialect& dialect, const SqlTable& table, Parameter parameter) {
  std::string quick;
  std::vector<std::string> values;
  for (const size_t i : table.all) {
    const SqlColumn& column = table.columns[i];
    values.push_back(parameter(i));
    if (column.form != Form::ewkb) {
      quick += fmt::format("(t.{0} = {1} OR {1} IS NULL) AND ", dialect.quoted(column.name),
                           values.back());
    }
  }
  return fmt::format(
      "DELETE FROM {0} WHERE (tableoid, ctid) = (SELECT t.tableoid, t.ctid FROM {0} t WHERE {1}"
      "ROW({2})::text = ROW({3})::text LIMIT 1)",
      dialect.quoted(table.name), quick, pg_columns_in_our_types(dialect, table),
      absl::StrJoin(values, ", "));
}

}  // namespace

std::string pg_columns_in_our_types(const Dialect& dialect, const SqlTable& table) {
  std::string text;
  for (const SqlColumn& column : table.columns) {
    text += fmt::format("{}t.{}{}", text.empty() ? "" : ", ", dialect.quoted(column.name),
                        column.found_type.empty() ? "" : "::" + column.type);
  }
  return text;
}

u64 PgRowWriter::write(const SqlTable& table, Action action, size_t rows,
                       const ChunkSource& tuples) {
  // libpq would copy a parameter whole, outside the memory budget.
  constexpr size_t kLargestParameters = 1 << 20;
  const size_t fewest = action == Action::insert                        ? kFewestToCopy
                        : action == Action::remove && table.key.empty() ? kFewestToMatchInOneScan
                                                                        : kFewestToJoin;
  if (rows >= fewest || needs_casts(table, table.columns_for(action))) {
    return write_together(table, action, tuples);
  }
  u64 found = 0;
  tuples([&](ByteView chunk) {
    const auto some = [&](const ChunkSink& sink) { sink(chunk); };
    found += chunk.size() > kLargestParameters ? write_together(table, action, some)
                                               : write_each(table, action, some);
  });
  return found;
}

void PgRowWriter::write_ahead(const std::function<void()>& writes) {
  claimed_ = 0;
  try {
    writes();
    check_claims();
    claimed_.reset();
  } catch (const RowRefused&) {
    claimed_.reset();
    connection_.discard();
    throw;
  }
}

u64 PgRowWriter::write_each(const SqlTable& table, Action action, const ChunkSource& tuples) {
  const std::span<const size_t> columns = table.columns_for(action);
  const auto parameter = [&](size_t field) {
    return fmt::format("${}::{}", field + 1, table.columns[columns[field]].type);
  };
  const std::string sql = action == Action::remove && table.key.empty()
                              ? delete_equal_row(dialect_, table, parameter)
                              : row_statement(dialect_, table, action, parameter);
  u64 rows = 0;
  for_each_tuple(tuples, [&](Tuple fields) {
    connection_.send_ahead(sql, fields);
    ++rows;
  });
  if (!claimed_) {
    return connection_.settle().rows;
  }
  *claimed_ += rows;
  return rows;
}

void PgRowWriter::check_claims() {
  if (claimed_) {
    connection_.settle().require(std::exchange(*claimed_, 0));
  }
}

u64 PgRowWriter::write_together(const SqlTable& table, Action action, const ChunkSource& tuples) {
  constexpr size_t kMostKeptStages = 64;
  check_claims();
  const std::span<const size_t> columns = table.columns_for(action);
  if (action == Action::insert && !needs_casts(table, columns)) {
    return connection_.copy_in(
        fmt::format("{} ({})", dialect_.quoted(table.name), dialect_.list(table, columns)), tuples);
  }
  std::string definitions;
  for (const size_t i : columns) {
    definitions += fmt::format("{}{} {}", definitions.empty() ? "" : ", ",
                               dialect_.quoted(table.columns[i].name), table.columns[i].type);
  }
  // A table that is dropped stays locked until the commit, so these are used again.
  const std::string stage = "pg_temp.trnkit_" + fingerprint(definitions);
  if (kept_stages_.size() < kMostKeptStages) {
    kept_stages_.insert(stage);
  }
  connection_.modify(fmt::format("CREATE TEMP TABLE IF NOT EXISTS {} ({})", stage, definitions));
  connection_.copy_in(stage, tuples);
  require_lossless_casts(table, columns, stage);
  // Staged keys lie close together. Not knowing that, the planner would read the whole table.
  const std::string plan = fmt::format("SET enable_hashjoin = {0}; SET enable_mergejoin = {0}; ",
                                       action == Action::insert || !has_key_index(table));
  const u64 found =
      connection_.modify(plan + (action == Action::remove && table.key.empty()
                                     ? delete_equal_rows(dialect_, table, stage)
                                     : join_with_stage(dialect_, table, action, stage)));
  connection_.modify(fmt::format("RESET enable_hashjoin; RESET enable_mergejoin; {} {}",
                                 kept_stages_.contains(stage) ? "TRUNCATE" : "DROP TABLE", stage));
  return found;
}

void PgRowWriter::require_lossless_casts(const SqlTable& table, std::span<const size_t> columns,
                                         const std::string& stage) {
  for (const size_t i : columns) {
    const SqlColumn& column = table.columns[i];
    if (column.found_type.empty()) {
      continue;
    }
    std::string problem = "it would change the value";
    try {
      if (connection_
              .query(fmt::format("SELECT FROM {3} WHERE {0}::{1}::{2}::text IS "
                                 "DISTINCT FROM {0}::text LIMIT 1",
                                 dialect_.quoted(column.name), column.found_type, column.type,
                                 stage))
              .empty()) {
        continue;
      }
    } catch (const RowRefused& refusal) {
      problem = refusal.what();
    }
    throw RowRefused(RowRefused::Cause::value,
                     fmt::format("column {} is {}: {}; make it {}", column.name, column.found_type,
                                 problem, column.type));
  }
}

// Whether the target has a unique index within the key.
bool PgRowWriter::has_key_index(const SqlTable& table) {
  const auto name = [&](std::string* out, size_t i) {
    *out += connection_.literal(table.columns[i].name);
  };
  return !table.key.empty() &&
         !connection_
              .query(fmt::format(
                  "SELECT FROM pg_index WHERE indrelid = to_regclass({}) AND "
                  "indisunique AND indisvalid AND indpred IS NULL AND indkey::int2[] <@ "
                  "ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid AND "
                  "attname IN ({}))",
                  connection_.literal(dialect_.quoted(table.name)),
                  absl::StrJoin(table.key, ", ", name)))
              .empty();
}

}  // namespace trnkit
