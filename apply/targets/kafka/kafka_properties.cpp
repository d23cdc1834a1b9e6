#include "apply/targets/kafka/kafka_properties.hpp"

#include <algorithm>
#include <fstream>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "base/error.hpp"

namespace trnkit {

KafkaProperties read_kafka_properties(const std::string& path) {
  std::ifstream file(path);
  KafkaProperties properties;
  std::string line;
  for (size_t number = 1; std::getline(file, line); ++number) {
    const auto text = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xef\xbb\xbf"));
    if (text.empty() || text[0] == '#' || text[0] == '!') {
      continue;
    }
    const size_t equals = text.find('=');
    const std::string name(absl::StripAsciiWhitespace(text.substr(0, equals)));
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_'; };
    if (equals == absl::string_view::npos || name.empty() ||
        !std::all_of(name.begin(), name.end(), is_plain)) {
      throw UsageError("line {} of {} is not NAME=VALUE in UTF-8", number, path);
    }
    properties[name] = std::string(absl::StripAsciiWhitespace(text.substr(equals + 1)));
  }
  if (!file.eof()) {
    throw UsageError("cannot read {}: {}", path, errno_text());
  }
  return properties;
}

}  // namespace trnkit
