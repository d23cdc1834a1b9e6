#include "apply/targets/mysql/connection.hpp"

#include <mutex>
#include <set>

#include <absl/strings/ascii.h>
#include <mysqld_error.h>

#include "apply/targets/mysql/libmariadb.hpp"

namespace trnkit {
namespace {

// Connector/C's "enforce" only offers TLS, and whether it verifies by default depends on its
// version.
void set_tls_options(MYSQL* connection, const MysqlUrl& url) {
  const std::map<std::string, mysql_option> files = {{"ssl-ca", MYSQL_OPT_SSL_CA},
                                                     {"ssl-cert", MYSQL_OPT_SSL_CERT},
                                                     {"ssl-key", MYSQL_OPT_SSL_KEY}};
  std::string mode = "preferred";
  for (const auto& [name, value] : url.parameters) {
    if (files.contains(name)) {
      mysql_options(connection, files.at(name), value.c_str());
    } else if (name == "ssl-mode") {
      mode = absl::AsciiStrToLower(value);
    } else if (name != "socket") {
      throw bad_mysql_url();
    }
  }
  const std::set<std::string> modes = {"disabled", "preferred", "required", "verify_identity"};
  if (!modes.contains(mode)) {
    throw bad_mysql_url();
  }
  const my_bool offers = mode != "disabled" ? 1 : 0;
  const my_bool verifies =
      mode == "verify_identity" || (offers != 0 && url.parameters.contains("ssl-ca")) ? 1 : 0;
  mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &offers);
  mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
}

bool asks_for_tls(const MysqlUrl& url) {
  const auto mode = url.parameters.find("ssl-mode");
  if (mode == url.parameters.end()) {
    return url.parameters.size() > url.parameters.count("socket");
  }
  const std::string word = absl::AsciiStrToLower(mode->second);
  return word != "disabled" && word != "preferred";
}

}  // namespace

void MysqlConnection::Closer::operator()(st_mysql* connection) const { mysql_close(connection); }

MysqlConnection::MysqlConnection(const MysqlUrl& url, unsigned timeout_seconds) {
  static std::once_flag initialised;
  std::call_once(initialised, [] { mysql_library_init(0, nullptr, nullptr); });
  connection_.reset(mysql_init(nullptr));
  MYSQL* handle = connection_.get();
  const unsigned no = 0;
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_seconds);
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &no);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  set_tls_options(handle, url);
  const auto socket = url.parameters.find("socket");
  if (url.port != 0 && socket == url.parameters.end()) {
    mysql_options(handle, MYSQL_OPT_PROTOCOL, &tcp);  // else "localhost" means the default socket
  }
  const char* password = url.password ? url.password->c_str() : std::getenv("MYSQL_PWD");
  if (mysql_real_connect(handle, url.host.empty() ? nullptr : url.host.c_str(),
                         url.user.empty() ? nullptr : url.user.c_str(), password,
                         url.database.c_str(), url.port,
                         socket == url.parameters.end() ? nullptr : socket->second.c_str(),
                         CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS) == nullptr) {
    throw ConnectionLost("MySQL: {}", mysql_error(handle));
  }
  if (asks_for_tls(url) && mysql_get_ssl_cipher(handle) == nullptr) {
    throw Error("MySQL: the URL asks for TLS, which the server does not offer");
  }
  watchdog_.emplace(mysql_get_socket(handle), timeout_seconds, [this, url, timeout_seconds] {
    bool working = false;
    if (session_ != 0) {
      MysqlConnection(url, timeout_seconds)
          .query(fmt::format("SELECT 1 FROM information_schema.processlist WHERE id = {} AND "
                             "command <> 'Sleep'",
                             session_.load()),
                 [&](Tuple) { working = true; });
    }
    return working;
  });
}

void MysqlConnection::allow_long_statements() {
  query("SELECT connection_id()",
        [&](Tuple fields) { session_ = std::stoull(std::string(fields[0]->chars())); });
}

int MysqlConnection::send(std::string_view sql) {
  return watchdog_->watch(
      [&] { return mysql_real_query(connection_.get(), sql.data(), sql.size()); });
}

// The server says "Records: 3  Duplicates: 1  Warnings: 0", in the language of lc_messages.
std::optional<u64> MysqlConnection::duplicates() {
  constexpr const char* kLabel = "Duplicates: ";
  const char* info = mysql_info(connection_.get());
  const char* label = info == nullptr ? nullptr : std::strstr(info, kLabel);
  return label == nullptr ? std::nullopt : std::optional(std::stoull(label + std::strlen(kLabel)));
}

void MysqlConnection::fail() {
  using Cause = RowRefused::Cause;
  const unsigned code = mysql_errno(connection_.get());
  const std::string state = mysql_sqlstate(connection_.get());
  const std::string message = mysql_error(connection_.get());
  constexpr unsigned kMysqlIdleTooLong = 4031;
  if ((code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || IS_MARIADB_ERROR(code) ||
      code == kMysqlIdleTooLong || state.starts_with("08") || state.starts_with("40") ||
      state == "70100" || code == ER_LOCK_WAIT_TIMEOUT || code == ER_ERROR_DURING_COMMIT) {
    throw ConnectionLost("MySQL: {}", watchdog_->explain(message));
  }
  constexpr unsigned kMysqlCheckFailed = 3819;
  constexpr unsigned kMysqlWrongSrid = 3643;
  if (state.starts_with("23") || code == kMysqlCheckFailed) {
    throw RowRefused(code == ER_DUP_ENTRY ? Cause::duplicate : Cause::constraint, message);
  }
  if (state.starts_with("22") || state.starts_with("01") || code == kMysqlWrongSrid ||
      code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD) {
    throw RowRefused(code == ER_DATA_TOO_LONG ? Cause::too_long : Cause::value, message);
  }
  throw Error("MySQL: {}", message);
}

void MysqlConnection::query(std::string_view sql, const std::function<void(Tuple)>& visit) {
  MYSQL* handle = connection_.get();
  if (send(sql) != 0) {
    fail();
  }
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(handle),
                                                                        mysql_free_result);
  std::vector<SqlField> fields(mysql_field_count(handle));
  const auto fetch = [&] { return result ? mysql_fetch_row(result.get()) : nullptr; };
  while (char** row = watchdog_->watch(fetch)) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i] = row[i] == nullptr ? SqlField() : ByteView(std::string_view(row[i], lengths[i]));
    }
    visit(fields);
  }
  if (mysql_errno(handle) != 0) {
    fail();
  }
}

RowTally MysqlConnection::modify(std::string_view statements) {
  MYSQL* handle = connection_.get();
  RowTally rows;
  bool warned = false;
  const auto next = [&] { return mysql_next_result(handle); };
  for (int status = send(statements); status == 0; status = watchdog_->watch(next)) {
    rows.add(mysql_affected_rows(handle));
    warned |= mysql_warning_count(handle) != 0;
  }
  if (mysql_errno(handle) != 0) {
    fail();
  }
  if (warned) {
    std::string message = "a value would be changed to fit";
    query("SHOW WARNINGS LIMIT 1", [&](Tuple fields) { message = fields[2]->chars(); });
    throw RowRefused(RowRefused::Cause::value, message);
  }
  return rows;
}

}  // namespace trnkit
