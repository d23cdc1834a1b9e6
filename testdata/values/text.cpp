#include <algorithm>
#include <map>
#include <memory>

#include <absl/strings/escaping.h>
#include <iconv.h>

#include "base/error.hpp"
#include "testdata/values/encode.hpp"

namespace trnkit::testdata {
namespace {

bool is_seven_bit(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<u8>(byte) < 0x80; });
}

// `encoding` is a string literal.
Bytes convert_from_utf8(std::string_view text, const char* encoding) {
  thread_local std::map<const char*, std::shared_ptr<void>> converters;
  std::shared_ptr<void>& converter = converters[encoding];
  if (!converter) {
    iconv_t opened = iconv_open(encoding, "UTF-8");
    if (opened == reinterpret_cast<iconv_t>(-1)) {
      throw Error("this system cannot write {}", encoding);
    }
    converter.reset(opened, iconv_close);
  }
  Bytes out(2 * text.size(), '\0');
  char* from = const_cast<char*>(text.data());
  char* to = out.data();
  size_t from_left = text.size();
  size_t to_left = out.size();
  if (iconv(converter.get(), &from, &from_left, &to, &to_left) != 0) {
    throw Error("\"{}\" cannot be written in {}", text, encoding);
  }
  out.resize(out.size() - to_left);
  return out;
}

}  // namespace

Bytes encode_utf16(std::string_view utf8) {
  if (!is_seven_bit(utf8)) {
    return convert_from_utf8(utf8, "UTF-16LE");
  }
  Bytes out(2 * utf8.size(), '\0');
  for (size_t i = 0; i < utf8.size(); ++i) {
    out[2 * i] = utf8[i];
  }
  return out;
}

Bytes encode_code_page(std::string_view utf8, u32 collation) {
  if (collation == kUtf8Collation || is_seven_bit(utf8)) {
    return Bytes(utf8);
  }
  switch (collation) {
    case kLatin1Collation:
      return convert_from_utf8(utf8, "CP1252");
    case kPolishCollation:
      return convert_from_utf8(utf8, "CP1250");
    case kCyrillicCollation:
      return convert_from_utf8(utf8, "CP1251");
    case kChineseCollation:
      return convert_from_utf8(utf8, "CP936");
    default:
      throw Error("the generator writes only ASCII in collation {:#x}", collation);
  }
}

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
