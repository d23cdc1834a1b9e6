#include "apply/mapping/expression.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <sqlite3.h>

#include "apply/mapping/plain_value.hpp"
#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

struct ExpressionVariable {
  const char* name;
  std::string (*value)(const Table&, const Change&, const Commit&);
};

// Rows of a load have no time, and get the start of 1970 as in DMS.
std::string commit_timestamp(const Table&, const Change&, const Commit& commit) {
  CommitTime time = commit.time;
  time.local.ticks -= time.offset.value_or(0) * 60 * LogTime::kTicksPerSecond;
  time.offset.reset();
  std::string text = commit.time.local == LogTime() ? "1970-01-01T00:00:00.000" : to_string(time);
  std::ranges::replace(text, 'T', ' ');
  return text;
}

constexpr ExpressionVariable kExpressionVariables[] = {
    {"AR_M_SOURCE_SCHEMA",
     [](const Table& table, const Change&, const Commit&) { return table.schema; }},
    {"AR_M_SOURCE_TABLE_NAME",
     [](const Table& table, const Change&, const Commit&) { return table.name; }},
    {"AR_H_COMMIT_TIMESTAMP", commit_timestamp},
    {"AR_H_TIMESTAMP", commit_timestamp},
    {"AR_H_OPERATION",
     [](const Table&, const Change& change, const Commit&) -> std::string {
       return change.op == Op::insert ? "INSERT" : change.op == Op::update ? "UPDATE" : "DELETE";
     }},
    {"AR_H_STREAM_POSITION",
     [](const Table&, const Change& change, const Commit& commit) {
       return fmt::format("{}/{}/{:08x}", commit.lsn, change.lsn, change.seq);
     }},
    {"AR_H_TRANSACTION_ID", [](const Table&, const Change&,
                               const Commit& commit) { return to_string(commit.transaction); }},
};

}  // namespace

void Expression::Closer::operator()(sqlite3* database) const { sqlite3_close_v2(database); }
void Expression::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Expression::Expression(const std::string& text, const Table& table) : table_(table) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  database_.reset(database);
  // A recursive query could run for ever. Steps add up over rows, so the first call is let by.
  constexpr int kMostSteps = 10'000'000;
  sqlite3_progress_handler(
      database, kMostSteps,
      [](void* overruns) { return ++*static_cast<int*>(overruns) > 1 ? 1 : 0; }, &overruns_);
  sqlite3_stmt* statement = nullptr;
  const char* rest = nullptr;
  const std::string sql = "SELECT (" + text + "\n)";
  const int status = sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, &rest);
  statement_.reset(statement);
  if (status != SQLITE_OK || rest != sql.c_str() + sql.size()) {
    throw UsageError("cannot use the expression {}: {}", text,
                     status != SQLITE_OK ? sqlite3_errmsg(database) : "it is not one expression");
  }
  for (int i = 1; i <= sqlite3_bind_parameter_count(statement); ++i) {
    const char* parameter = sqlite3_bind_parameter_name(statement, i);
    const std::string name = parameter == nullptr ? "" : parameter + 1;
    const auto is_named = [&](const auto& item) { return absl::EqualsIgnoreCase(item.name, name); };
    size_t input = std::ranges::find_if(table.columns, is_named) - table.columns.begin();
    if (input == table.columns.size()) {
      input += std::ranges::find_if(kExpressionVariables, is_named) - kExpressionVariables;
    }
    if (input == table.columns.size() + std::size(kExpressionVariables)) {
      throw UsageError("${} is no column of {}, and no variable that is supported", name,
                       table.qualified_name());
    }
    inputs_.push_back(input);
  }
  const std::string lower = absl::AsciiStrToLower(text);
  for (const char* sign : {"$ar_h_", "'now'", "current_", "random", "date()", "time()"}) {
    describes_event_ |= lower.contains(sign);
  }
}

int Expression::bind(int at, const ColumnType& type, const Cell& cell) const {
  sqlite3_stmt* statement = statement_.get();
  const Neutral kind = neutral_type(type).kind;
  if (cell.state != CellState::value && cell.state != CellState::cut) {
    return sqlite3_bind_null(statement, at);
  }
  if (kind <= Neutral::int64) {
    return sqlite3_bind_int64(statement, at, read_integer(cell.bytes));
  }
  if (kind == Neutral::binary) {
    return sqlite3_bind_blob64(statement, at, cell.bytes.data(), cell.bytes.size(),
                               SQLITE_TRANSIENT);
  }
  const std::string text = plain_text(type, cell.bytes);
  if (kind <= Neutral::float64) {
    return sqlite3_bind_double(statement, at, std::strtod(text.c_str(), nullptr));
  }
  return sqlite3_bind_text64(statement, at, text.data(), text.size(), SQLITE_TRANSIENT,
                             SQLITE_UTF8);
}

std::optional<std::string> Expression::evaluate(std::span<const Cell> cells, const Change& change,
                                                const Commit& commit) const {
  const std::scoped_lock lock(mutex_);
  sqlite3_stmt* statement = statement_.get();
  sqlite3_reset(statement);
  overruns_ = 0;
  int status = SQLITE_OK;
  for (int at = 1; at <= std::ssize(inputs_) && status == SQLITE_OK; ++at) {
    const size_t input = inputs_[at - 1];
    if (input < cells.size()) {
      status = bind(at, table_.columns[input].type, cells[input]);
    } else {
      const std::string text =
          kExpressionVariables[input - cells.size()].value(table_, change, commit);
      status = sqlite3_bind_text(statement, at, text.c_str(), -1, SQLITE_TRANSIENT);
    }
  }
  if (status != SQLITE_OK || sqlite3_step(statement) != SQLITE_ROW) {
    throw Error("an expression failed on {}: {}", table_.qualified_name(),
                status != SQLITE_OK ? sqlite3_errstr(status) : sqlite3_errmsg(database_.get()));
  }
  if (sqlite3_column_type(statement, 0) == SQLITE_NULL) {
    return std::nullopt;
  }
  const u8* text = sqlite3_column_text(statement, 0);
  return std::string(ByteView(text, sqlite3_column_bytes(statement, 0)).chars());
}

}  // namespace trnkit
