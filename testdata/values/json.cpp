// Values as events must spell them.
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "testdata/values/encode.hpp"

namespace trnkit::testdata {

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char byte : text) {
    if (static_cast<u8>(byte) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(byte));
      continue;
    }
    if (byte == '"' || byte == '\\') {
      out += '\\';
    }
    out += byte;
  }
  out += '"';
}

void append_json_value(std::string& out, const ColumnType& type, const Datum& value) {
  using enum SqlType;
  if (value.is_null) {
    out += "null";
  } else if (type.id == bit) {
    out += value.text == "true" || value.text == "1" ? "true" : "false";
  } else if (type.id == tinyint || type.id == smallint || type.id == integer || type.id == bigint ||
             type.id == real || type.id == double_precision || type.id == vector) {
    out += value.text;
  } else if (type.id == binary || type.id == varbinary || type.id == image ||
             type.id == rowversion) {
    append_json_string(out, absl::Base64Escape(value.text));
  } else if (type.id == json || type.id == clr) {
    out += fmt::format(R"({{"undecoded":"{}","base64":"{}"}})", type.id == json ? "json" : "clr",
                       absl::Base64Escape(value.text));
  } else if (type.id == sql_variant) {
    const size_t colon = value.text.find(':');
    const std::string inner = value.text.substr(0, colon);
    out += R"({"type":")" + inner.substr(0, inner.find('(')) + R"(","value":)";
    append_json_value(out, parse_type(inner), value.text.substr(colon + 1));
    out += '}';
  } else {
    append_json_string(out, value.text);
  }
}

}  // namespace trnkit::testdata
