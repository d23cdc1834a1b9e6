#include "apply/targets/postgresql/connection.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "apply/row_text.hpp"

namespace trnkit {
namespace {

constexpr std::string_view kCopyHeader("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);
constexpr std::string_view kCopyTrailer = "\377\377";

std::string trimmed(const char* text) {
  return std::string(absl::StripAsciiWhitespace(text == nullptr ? "" : text));
}

// libpq writes it on several lines.
std::string last_error_of(const PGconn* connection) {
  const char* text = PQerrorMessage(connection);
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar("\n\t"), absl::SkipEmpty()), " ");
}

// libpq's complaints about a URL quote it, password and all. And an @ in a password would make the
// rest of it part of the host, which messages name.
void require_valid_url(const std::string& url) {
  PQconninfoOption* parsed = PQconninfoParse(url.c_str(), nullptr);
  bool valid = parsed != nullptr;
  for (const PQconninfoOption* option = parsed; valid && option->keyword != nullptr; ++option) {
    const std::string port =
        std::string_view(option->keyword) == "port" ? trimmed(option->val) : "";
    valid = port.find_first_not_of("0123456789,") == std::string::npos;
  }
  PQconninfoFree(parsed);
  const std::string before_query = url.substr(0, url.find('?'));
  const size_t at = before_query.rfind('@');
  const size_t start = url.find("://") + 3;
  if (!valid || (at != std::string::npos && url.find_first_of("@/", start) != at)) {
    throw UsageError(
        "cannot read the URL; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special "
        "characters as %40 and the like");
  }
}

}  // namespace

PgConnection::PgConnection(const SqlAccess& access) {
  const std::string& url = access.url;
  const std::string timeout = std::to_string(access.timeout_seconds);
  const size_t colon = url.find(':');
  const std::string spelled = absl::AsciiStrToLower(url.substr(0, colon)) + url.substr(colon);
  require_valid_url(spelled);
  // What stands before `dbname` is a default that the URL can override.
  const char* names[] = {"connect_timeout",           "keepalives_idle", "dbname",
                         "fallback_application_name", "client_encoding", nullptr};
  const char* values[] = {timeout.c_str(), "60", spelled.c_str(), "trnkit", "UTF8", nullptr};
  connection_.reset(PQconnectdbParams(names, values, 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw ConnectionLost("PostgreSQL: {}", last_error_of(connection_.get()));
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  watchdog_.emplace(PQsocket(connection_.get()), access.timeout_seconds, [this, access] {
    const std::string sql = fmt::format(
        "SELECT 1 FROM pg_stat_activity WHERE pid = {} AND wait_event_type IS DISTINCT FROM "
        "'Client'",
        backend_.load());
    return backend_ != 0 && !PgConnection(access).query(sql).empty();
  });
}

// Behind a pooler, PQbackendPID is not the server's.
void PgConnection::allow_long_statements() {
  backend_ = std::stoi(query("SELECT pg_backend_pid()").at(0).at(0));
}

void PgConnection::throw_lost(const std::string& message) const {
  throw ConnectionLost("PostgreSQL: {}", watchdog_->explain(message));
}

PGresult* PgConnection::exec(const std::string& sql) {
  return watchdog_->watch([&] { return PQexec(connection_.get(), sql.c_str()); });
}

PGresult* PgConnection::next_result() {
  return watchdog_->watch([&] { return PQgetResult(connection_.get()); });
}

bool PgConnection::end_copy(const char* complaint) {
  return watchdog_->watch([&] { return PQputCopyEnd(connection_.get(), complaint); }) == 1;
}

PgConnection::Result PgConnection::checked(PGresult* result) {
  using Cause = RowRefused::Cause;
  constexpr size_t kLongestDetail = 300;
  Result owned(result);
  const ExecStatusType status = PQresultStatus(result);  // fatal for null
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) {
    return owned;
  }
  const auto field = [&](int code) { return trimmed(PQresultErrorField(result, code)); };
  const std::string state = field(PG_DIAG_SQLSTATE);
  std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
  message = message.empty() ? last_error_of(connection_.get()) : message;
  if (!field(PG_DIAG_MESSAGE_DETAIL).empty()) {
    message +=
        fmt::format(" ({})", first_characters(field(PG_DIAG_MESSAGE_DETAIL), kLongestDetail));
  }
  // No state is libpq's own error; 08 is the connection, 57P a shutdown, 40 a deadlock, and 55P03 a
  // lock that did not come.
  if (PQstatus(connection_.get()) != CONNECTION_OK || state.empty() || state.starts_with("08") ||
      state.starts_with("57P") || state.starts_with("40") || state == "55P03") {
    throw_lost(message);
  }
  if (state.starts_with("23")) {
    throw RowRefused(state == "23505" ? Cause::duplicate : Cause::constraint, message);
  }
  if (state.starts_with("22") || state == "54000") {
    throw RowRefused(state == "22001" || state == "54000" ? Cause::too_long : Cause::value,
                     message);
  }
  throw Error("PostgreSQL: {}", message);
}

u64 PgConnection::affected(PGresult* result) {
  return std::strtoull(PQcmdTuples(checked(result).get()), nullptr, 10);
}

std::vector<SqlRow> PgConnection::query(const std::string& sql) {
  const Result result = checked(exec(sql));
  std::vector<SqlRow> rows(PQntuples(result.get()));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    }
  }
  return rows;
}

std::string PgConnection::literal(std::string_view text) {
  const std::unique_ptr<char, Closer> quoted(
      PQescapeLiteral(connection_.get(), std::string(text).c_str(), text.size()));
  if (!quoted) {
    throw Error("PostgreSQL: {}", last_error_of(connection_.get()));
  }
  return quoted.get();
}

u64 PgConnection::modify(const std::string& sql) { return affected(exec(sql)); }

template <class Call>
void PgConnection::require_sent(Call call) {
  if (watchdog_->watch(call) != 1) {
    throw_lost(last_error_of(connection_.get()));
  }
}

// Null once there are too many, for each holds its plan in the server's memory.
const std::string* PgConnection::prepared_name(const std::string& sql) {
  constexpr size_t kMostPrepared = 3000;
  auto statement = prepared_.find(sql);
  if (statement == prepared_.end() && prepared_.size() < kMostPrepared) {
    statement = prepared_.emplace(sql, fmt::format("trnkit{}", ++names_given_)).first;
    const char* name = statement->second.c_str();
    require_sent([&] { return PQsendPrepare(connection_.get(), name, sql.c_str(), 0, nullptr); });
    unanswered_.push_back(sql);
  }
  return statement == prepared_.end() ? nullptr : &statement->second;
}

void PgConnection::send_ahead(const std::string& sql, Tuple binary_parameters) {
  constexpr size_t kMostUnanswered = 2000;
  PGconn* connection = connection_.get();
  if (unanswered_.size() >= kMostUnanswered) {
    tally_ = settle();
  }
  if (unanswered_.empty()) {
    require_sent([&] { return PQenterPipelineMode(connection); });
  }
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const SqlField& field : binary_parameters) {
    values.push_back(field ? field->chars().data() : nullptr);
    lengths.push_back(field ? static_cast<int>(field->size()) : 0);
  }
  const std::vector<int> binary(values.size(), 1);
  const auto count = static_cast<int>(values.size());
  const std::string* name = prepared_name(sql);
  require_sent([&] {
    return name != nullptr ? PQsendQueryPrepared(connection, name->c_str(), count, values.data(),
                                                 lengths.data(), binary.data(), 0)
                           : PQsendQueryParams(connection, sql.c_str(), count, nullptr,
                                               values.data(), lengths.data(), binary.data(), 0);
  });
  unanswered_.emplace_back();
}

// Gives the first error, after which the server passes over the rest. A null ends each answer.
PgConnection::Result PgConnection::collect_answers() {
  Result failure;
  if (unanswered_.empty()) {
    return failure;
  }
  const std::vector<std::string> sent = std::exchange(unanswered_, {});
  require_sent([&] { return PQpipelineSync(connection_.get()); });
  for (const std::string& prepares : sent) {
    Result answer(next_result());
    if (!answer || PQstatus(connection_.get()) != CONNECTION_OK || Result(next_result())) {
      throw_lost(last_error_of(connection_.get()));
    }
    if (PQresultStatus(answer.get()) != PGRES_COMMAND_OK) {
      prepared_.erase(prepares);
      failure = failure ? std::move(failure) : std::move(answer);
    } else if (prepares.empty()) {
      tally_.add(affected(answer.release()));
    }
  }
  const Result synced(next_result());
  require_sent([&] { return PQexitPipelineMode(connection_.get()); });
  return failure;
}

RowTally PgConnection::settle() {
  Result failure = collect_answers();
  const RowTally tally = std::exchange(tally_, {});
  if (failure) {
    checked(failure.release());
    throw_lost("a statement got no answer");
  }
  return tally;
}

void PgConnection::discard() {
  collect_answers();
  tally_ = {};
}

// In pieces, since libpq copies each into a buffer that never shrinks.
void PgConnection::send(ByteView bytes) {
  constexpr size_t kPiece = 64 << 10;
  for (size_t at = 0; at < bytes.size(); at += kPiece) {
    const int size = static_cast<int>(std::min(kPiece, bytes.size() - at));
    const char* piece = bytes.chars().data() + at;
    if (watchdog_->watch([&] { return PQputCopyData(connection_.get(), piece, size); }) != 1) {
      finish_copy();
      throw_lost(last_error_of(connection_.get()));
    }
  }
}

u64 PgConnection::finish_copy() {
  Result outcome(next_result());
  // libpq gives these for as long as it takes the COPY to be under way.
  const ExecStatusType status = PQresultStatus(outcome.get());
  if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
    throw_lost(last_error_of(connection_.get()));
  }
  while (const Result more{next_result()}) {
  }
  return affected(outcome.release());
}

u64 PgConnection::copy_in(const std::string& destination, const ChunkSource& tuples) {
  modify(fmt::format("COPY {} FROM STDIN (FORMAT binary)", destination));
  try {
    send(kCopyHeader);
    tuples([&](ByteView chunk) { send(chunk); });
    send(kCopyTrailer);
  } catch (...) {
    if (end_copy("cancelled")) {
      while (const Result more{next_result()}) {
      }
    }
    throw;
  }
  end_copy(nullptr);
  return finish_copy();
}

// Each message holds one row. The first also holds the header.
void PgConnection::copy_out(const std::string& select, const std::function<void(Tuple)>& visit) {
  modify(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
  std::vector<SqlField> fields;
  char* data = nullptr;
  size_t skip = kCopyHeader.size();
  const auto receive = [&] { return PQgetCopyData(connection_.get(), &data, 0); };
  for (int size = 0; (size = watchdog_->watch(receive)) > 0; skip = 0) {
    const std::unique_ptr<char, Closer> owned(data);
    const ByteView row = ByteView(std::string_view(data, size)).from(skip);
    if (row.chars() != kCopyTrailer) {
      split_tuple(row, fields);
      visit(fields);
    }
  }
  finish_copy();
}

}  // namespace trnkit
