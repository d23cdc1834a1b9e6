#include "apply/targets/mysql/url.hpp"

#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/bytes.hpp"

namespace trnkit {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at];
    } else if (at + 2 < text.size() && absl::ascii_isxdigit(text[at + 1]) &&
               absl::ascii_isxdigit(text[at + 2])) {
      plain += from_hex(text.substr(at + 1, 2));
      at += 2;
    } else {
      throw bad_mysql_url();
    }
  }
  return plain;
}

// What stands before and after the separator at `at`, which may be npos.
std::pair<std::string_view, std::string_view> split_at(std::string_view text, size_t at) {
  return {text.substr(0, at), at == std::string_view::npos ? "" : text.substr(at + 1)};
}

}  // namespace

UsageError bad_mysql_url() {
  return UsageError(
      "cannot read the URL; write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with special "
      "characters as %40 and the like, and after a ? any of socket, ssl-ca, ssl-cert, ssl-key and "
      "ssl-mode=required|verify_identity|disabled");
}

MysqlUrl::MysqlUrl(std::string_view url) {
  const size_t start = url.find("://");
  if (start == std::string_view::npos) {
    throw bad_mysql_url();
  }
  std::string_view rest = url.substr(start + 3);
  if (const size_t at = rest.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = rest.substr(0, at);
    const auto [name, secret] = split_at(login, login.find(':'));
    user = percent_decoded(name);
    if (name.size() < login.size()) {
      password = percent_decoded(secret);
    }
    rest.remove_prefix(at + 1);
  }
  const auto [place, query] = split_at(rest, rest.find('?'));
  const auto [server, path] = split_at(place, place.find('/'));
  const bool bracketed = server.starts_with('[');
  const auto [name, digits] = split_at(server, server.find(':', bracketed ? server.find(']') : 0));
  host = percent_decoded(bracketed ? name.substr(1, name.size() - 2) : name);
  database = percent_decoded(path);
  if (database.empty() ||
      (!digits.empty() && (!absl::SimpleAtoi(std::string(digits), &port) || port > 0xffff))) {
    throw bad_mysql_url();
  }
  const std::vector<std::string> pairs = absl::StrSplit(std::string(query), '&', absl::SkipEmpty());
  for (const std::string& pair : pairs) {
    const auto [key, value] = split_at(pair, pair.find('='));
    parameters[percent_decoded(key)] = percent_decoded(value);
  }
}

}  // namespace trnkit
