#include "apply/mapping/plain_value.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include "base/calendar.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

constexpr u32 kUtf8Text = 0x4d188;  // Latin1_General_100_CI_AS_SC_UTF8
constexpr int kTickDigits = 7;
constexpr i64 kLongestBounded = 8000;

i128 ten_to_the(int exponent) {
  i128 power = 1;
  while (exponent-- > 0) {
    power *= 10;
  }
  return power;
}

// The number times 10^scale, if that is whole and has at most 38 digits.
std::optional<i128> parse_units(std::string_view text, int scale) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  const size_t point = std::min(text.find('.'), text.size());
  std::string fraction(text.substr(std::min(point + 1, text.size())));
  if ((point == 0 && fraction.empty()) ||
      fraction.find_first_not_of('0', scale) != std::string::npos) {
    return std::nullopt;
  }
  fraction.resize(scale, '0');
  i128 units = 0;
  for (const char digit : std::string(text.substr(0, point)) + fraction) {
    if (!absl::ascii_isdigit(digit) || units >= ten_to_the(37)) {
      return std::nullopt;
    }
    units = units * 10 + (digit - '0');
  }
  return negative ? -units : units;
}

// Ticks since 1970 of an ISO date or timestamp, in UTC if it has an offset; or since midnight.
std::optional<i128> parse_ticks(std::string text, Neutral kind) {
  if (kind == Neutral::time) {
    text.insert(0, "1970-01-01T");
  }
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') {
    return std::nullopt;
  }
  std::replace(text.begin(), text.begin() + std::min<size_t>(text.size(), 11), ' ', 'T');
  for (const char* format : {"%E4Y-%m-%d", "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%dT%H:%M:%E*S",
                             kind == Neutral::timestamp_offset ? "%E4Y-%m-%dT%H:%M:%E*S%Ez" : ""}) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr)) {
      const timespec parts = absl::ToTimespec(time);
      return i128{parts.tv_sec} * DateTime::kTicksPerSecond + parts.tv_nsec / 100;
    }
  }
  return std::nullopt;
}

bool is_temporal(Neutral kind) {
  return kind >= Neutral::date && kind <= Neutral::timestamp_offset;
}

std::string comparable_text(Neutral kind, std::string text) {
  text.erase(text.find_last_not_of(' ') + 1);
  return kind == Neutral::uuid || kind == Neutral::binary ? absl::AsciiStrToUpper(text) : text;
}

void append_low_bytes(Buffer& out, i128 value, size_t count) {
  out.append({reinterpret_cast<const u8*>(&value), count});
}

bool append_plain_time(Buffer& out, const ColumnType& type, i128 ticks) {
  ticks += i128{kDayOf1970} * DateTime::kTicksPerDay;
  const i128 unit =
      type.id == SqlType::date ? DateTime::kTicksPerDay : ten_to_the(kTickDigits - type.scale);
  if (ticks < 0 || ticks % unit != 0) {
    return false;
  }
  constexpr size_t kDateBytes = 3;
  const size_t date_bytes = type.id == SqlType::time ? 0 : kDateBytes;
  append_low_bytes(out, ticks % DateTime::kTicksPerDay / unit, fixed_width(type) - date_bytes);
  append_low_bytes(out, ticks / DateTime::kTicksPerDay, date_bytes);
  return true;
}

bool append_plain_number(Buffer& out, const ColumnType& type, i128 units) {
  const size_t width = fixed_width(type);
  const i128 magnitude = units < 0 ? -units : units;
  if (type.id == SqlType::decimal) {
    out.push_back(units < 0 ? 0 : 1);
    append_low_bytes(out, magnitude, width - 1);
    return magnitude < ten_to_the(type.precision);
  }
  append_low_bytes(out, units, width);
  return read_integer(out.view().from(out.size() - width)) == units &&
         (type.id != SqlType::bit || magnitude <= 1);
}

ColumnType with_width(ColumnType type) {
  type.length = static_cast<i16>(fixed_width(type));
  return type;
}

}  // namespace

std::optional<ColumnType> type_for_dms_name(const std::string& name, i64 length, i64 precision,
                                            std::optional<i64> scale) {
  const std::map<std::string, SqlType> plain = {
      {"boolean", SqlType::bit},   {"uint1", SqlType::tinyint},
      {"int1", SqlType::smallint}, {"int2", SqlType::smallint},
      {"uint2", SqlType::integer}, {"int4", SqlType::integer},
      {"uint4", SqlType::bigint},  {"int8", SqlType::bigint},
      {"real4", SqlType::real},    {"real8", SqlType::double_precision},
      {"date", SqlType::date}};
  if (length < 0 || precision < 0 || precision > 38 || scale.value_or(0) < 0) {
    return std::nullopt;
  }
  const bool bounded = length != 0 && length <= kLongestBounded && !name.ends_with("lob");
  const i16 bound = bounded ? static_cast<i16>(length) : ColumnType::kMax;
  if (plain.contains(name)) {
    return with_width({plain.at(name)});
  }
  if (name == "string" || name == "wstring" || name == "clob" || name == "nclob") {
    return ColumnType{.id = SqlType::varchar, .length = bound, .collation = kUtf8Text};
  }
  if (name == "bytes" || name == "blob") {
    return ColumnType{SqlType::varbinary, bound};
  }
  if (name == "numeric" || name == "uint8") {
    const u8 digits = precision != 0 ? precision : name == "uint8" ? 20 : 38;
    if (scale.value_or(0) <= digits) {
      return with_width({SqlType::decimal, 0, digits, static_cast<u8>(scale.value_or(0))});
    }
  }
  if (name == "datetime" || name == "time") {
    const u8 digits = std::min<i64>(scale.value_or(precision != 0 ? precision : 6), kTickDigits);
    return with_width({name == "time" ? SqlType::time : SqlType::datetime2, 0, 0, digits});
  }
  return std::nullopt;
}

std::string plain_text(const ColumnType& type, ByteView bytes) {
  const Neutral kind = neutral_type(type).kind;
  std::string text = to_text(type, bytes);
  if (kind == Neutral::timestamp || kind == Neutral::timestamp_offset) {
    std::ranges::replace(text, 'T', ' ');
  }
  return text;
}

bool append_plain(Buffer& out, const ColumnType& type, std::string_view text) {
  const NeutralType neutral = neutral_type(type);
  if (neutral.kind == Neutral::string || neutral.kind == Neutral::binary) {
    out.append(text);
    const auto counts = [&](char byte) {
      return neutral.kind == Neutral::binary || (byte & 0xc0) != 0x80;
    };
    return neutral.length == 0 || std::ranges::count_if(text, counts) <= neutral.length;
  }
  const std::optional<Comparable> value = parse_comparable(type, text);
  if (!value) {
    return false;
  }
  if (neutral.kind == Neutral::float32) {
    out.append_value(static_cast<float>(std::get<double>(*value)));
  } else if (neutral.kind == Neutral::float64) {
    out.append_value(std::get<double>(*value));
  } else {
    return (is_temporal(neutral.kind) ? append_plain_time : append_plain_number)(
        out, type, std::get<i128>(*value));
  }
  return true;
}

Comparable comparable_value(const ColumnType& type, ByteView bytes) {
  const Neutral kind = neutral_type(type).kind;
  if (kind <= Neutral::decimal) {
    return kind == Neutral::decimal ? read_decimal(type, bytes).units : read_integer(bytes);
  }
  if (kind <= Neutral::float64) {
    return read_float(bytes);
  }
  if (is_temporal(kind)) {
    return i128{read_date_time(type, bytes).unix_ticks()};
  }
  return comparable_text(kind, to_text(type, bytes));
}

std::optional<Comparable> parse_comparable(const ColumnType& type, std::string_view text) {
  const NeutralType neutral = neutral_type(type);
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(std::string(text)));
  if (neutral.kind == Neutral::boolean && (word == "true" || word == "false")) {
    return i128{word == "true" ? 1 : 0};
  }
  if (neutral.kind <= Neutral::decimal) {
    return parse_units(word, neutral.kind == Neutral::decimal ? neutral.scale : 0);
  }
  if (neutral.kind <= Neutral::float64) {
    double value = 0;
    const bool parsed = absl::SimpleAtod(word, &value);
    value = neutral.kind == Neutral::float32 ? static_cast<float>(value) : value;
    return parsed && std::isfinite(value) ? std::optional(value) : std::nullopt;
  }
  if (is_temporal(neutral.kind)) {
    return parse_ticks(absl::AsciiStrToUpper(word), neutral.kind);
  }
  return comparable_text(neutral.kind, std::string(text));
}

}  // namespace trnkit
