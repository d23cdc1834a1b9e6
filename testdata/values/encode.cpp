#include "testdata/values/encode.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "base/error.hpp"

namespace trnkit::testdata {
namespace {

constexpr i64 kDaysFromYearOneTo1970 = 719162;
constexpr i64 kDaysFromYearOneTo1900 = 693595;

template <class T>
T number_in(std::string_view text) {
  T value{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc{} || end != text.end()) {
    throw Error("\"{}\" is no number of the column's type", text);
  }
  return value;
}

__uint128_t ten_to(int power) { return power == 0 ? 1 : 10 * ten_to(power - 1); }

// The digits of an unsigned number that has at most `scale` decimals, times 10^scale.
__uint128_t units_in(std::string_view text, int scale) {
  __uint128_t units = 0;
  for (const char digit : text) {
    units = digit == '.' || digit == '-' ? units : units * 10 + (digit - '0');
  }
  const size_t point = text.find('.');
  const int decimals = point == text.npos ? 0 : static_cast<int>(text.size() - point - 1);
  if (decimals > scale || text.find_first_not_of("-.0123456789") != text.npos) {
    throw Error("\"{}\" is no number with {} decimals", text, scale);
  }
  return units * ten_to(scale - decimals);
}

// Since 0001-01-01.
i64 days_in(std::string_view text) {
  const auto day = std::chrono::year(number_in<int>(text.substr(0, 4))) /
                   number_in<int>(text.substr(5, 2)) / number_in<int>(text.substr(8, 2));
  return std::chrono::sys_days(day).time_since_epoch().count() + kDaysFromYearOneTo1970;
}

i64 minutes_in(std::string_view clock) {
  return number_in<i64>(clock.substr(0, 2)) * 60 + number_in<i64>(clock.substr(3, 2));
}

i64 time_units_in(std::string_view clock, int scale) {
  return static_cast<i64>(minutes_in(clock) * 60 * ten_to(scale) +
                          units_in(clock.substr(6), scale));
}

void append_datetimeoffset(Bytes& out, const ColumnType& type, std::string_view text) {
  const std::string_view zone = text.substr(text.size() - 6);
  const i64 offset = minutes_in(zone.substr(1)) * (zone[0] == '-' ? -1 : 1);
  const auto per_minute = static_cast<i64>(60 * ten_to(type.scale));
  const i64 per_day = 1440 * per_minute;
  const i64 utc = days_in(text) * per_day - offset * per_minute +
                  time_units_in(text.substr(11, text.size() - 17), type.scale);
  append_low(out, utc % per_day, type.length - 5);
  append_low(out, utc / per_day, 3);
  append_low(out, offset, 2);
}

Bytes encode_date_or_time(const ColumnType& type, std::string_view text) {
  Bytes out;
  if (type.id == SqlType::date) {
    append_low(out, days_in(text), 3);
  } else if (type.id == SqlType::time) {
    append_low(out, time_units_in(text, type.scale), type.length);
  } else if (type.id == SqlType::datetime2) {
    append_low(out, time_units_in(text.substr(11), type.scale), type.length - 3);
    append_low(out, days_in(text), 3);
  } else if (type.id == SqlType::datetimeoffset) {
    append_datetimeoffset(out, type, text);
  } else {
    const std::string_view clock = text.substr(11);
    const bool small = type.id == SqlType::smalldatetime;
    append_low(out, small ? minutes_in(clock) : (time_units_in(clock, 3) * 3 + 5) / 10,
               type.length / 2);
    append_low(out, days_in(text) - kDaysFromYearOneTo1900, type.length / 2);
  }
  return out;
}

Bytes encode_exact_number(const ColumnType& type, std::string_view text) {
  Bytes out;
  const __uint128_t units = units_in(text, type.scale);
  const bool negative = text.starts_with('-');
  if (units >= ten_to(type.precision)) {
    throw Error("{} has more than {} digits", text, type.precision);
  }
  if (is_decimal(type)) {
    append<u8>(out, negative ? 0 : 1);
    append_low(out, units, type.length - 1);
  } else {
    append_low(out, negative ? -units : units, type.length);
  }
  return out;
}

Bytes encode_guid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  Bytes out = from_hex(digits);
  std::reverse(out.begin(), out.begin() + 4);
  std::swap(out.at(4), out.at(5));
  std::swap(out.at(6), out.at(7));
  return out;
}

Bytes encode_variant(std::string_view text) {
  const size_t colon = text.find(':');
  const ColumnType type = parse_type(text.substr(0, colon));
  Bytes out{static_cast<char>(storage_type(type)), 1};
  if (is_decimal(type)) {
    append<u8>(out, type.precision);
  }
  if (is_decimal(type) || (type.id >= SqlType::time && type.id <= SqlType::datetimeoffset)) {
    append<u8>(out, type.scale);
  }
  if (type.collation != 0 || type.id == SqlType::binary || type.id == SqlType::varbinary) {
    append<i16>(out, type.length);
  }
  if (type.collation != 0) {
    append<u32>(out, type.collation);
  }
  return out + encode_plain(type, text.substr(colon + 1));
}

Bytes encode_vector(std::string_view text) {
  Bytes out = from_hex("a901");
  append<u16>(out, std::ranges::count(text, ',') + 1);
  append<u32>(out, 0);
  for (size_t at = 1; at < text.size();) {
    const size_t end = text.find_first_of(",]", at);
    append<float>(out, number_in<float>(text.substr(at, end - at)));
    at = end + 1;
  }
  return out;
}

Bytes encode_unchecked(const ColumnType& type, std::string_view value) {
  using enum SqlType;
  switch (type.id) {
    case bit:
      return Bytes(1, value == "true" || value == "1" ? 1 : 0);
    case tinyint:
      return bytes_of(number_in<u8>(value));
    case smallint:
      return bytes_of(number_in<i16>(value));
    case integer:
      return bytes_of(number_in<i32>(value));
    case bigint:
      return bytes_of(number_in<i64>(value));
    case real:
      return bytes_of(number_in<float>(value));
    case double_precision:
      return bytes_of(number_in<double>(value));
    case decimal:
    case numeric:
    case money:
    case smallmoney:
      return encode_exact_number(type, value);
    case date:
    case time:
    case datetime2:
    case datetimeoffset:
    case smalldatetime:
    case datetime:
      return encode_date_or_time(type, value);
    case character:
    case varchar:
    case text:
      return encode_code_page(value, type.collation);
    case nchar:
    case nvarchar:
    case ntext:
      return encode_utf16(value);
    case uniqueidentifier:
      return encode_guid(value);
    case sql_variant:
      return encode_variant(value);
    case xml:
      return encode_xml(value);
    case hierarchyid:
      return encode_hierarchyid(value);
    case geometry:
    case geography:
      return encode_spatial(value, type.id == geography);
    case vector:
      return encode_vector(value);
    default:
      return Bytes(value);
  }
}

}  // namespace

Bytes encode_plain(const ColumnType& type, std::string_view text) {
  Bytes out = encode_unchecked(type, text);
  const bool bounded = type.length != ColumnType::kMax && !has_text_pointer(type);
  if (bounded && out.size() > static_cast<size_t>(type.length)) {
    throw Error("a value of {} bytes does not fit a column of {}", out.size(), type.length);
  }
  if (out.size() < fixed_width(type)) {
    throw Error("a value of {} bytes does not fill a column of {}", out.size(), type.length);
  }
  return out;
}

void pad_value(const ColumnType& type, Datum& value) {
  std::string& text = value.text;
  if (value.is_null) {
    return;
  }
  if (type.id == SqlType::character || type.id == SqlType::nchar || type.id == SqlType::binary) {
    const size_t length = type.length;
    const size_t missing = length - std::min(length, encode_unchecked(type, text).size());
    text.append(type.id == SqlType::nchar ? missing / 2 : missing,
                type.id == SqlType::binary ? '\0' : ' ');
  } else if (type.scale != 0 && type.id != SqlType::datetimeoffset) {
    if (!text.contains('.')) {
      text += '.';
    }
    text.resize(std::max(text.size(), text.find('.') + 1 + type.scale), '0');
  }
}

void append_sort_key(Bytes& key, const ColumnType& type, std::string_view plain) {
  using enum SqlType;
  const size_t start = key.size();
  if (fixed_width(type) == 0 || type.collation != 0 || type.id == binary) {
    for (const char byte : plain) {
      key.append(byte == 0 ? std::string_view("\0\1", 2) : std::string_view(&byte, 1));
    }
    key.append(2, '\0');
  } else if (is_decimal(type)) {
    key += plain[0];
    for (size_t i = plain.size() - 1; i != 0; --i) {
      key += static_cast<char>(plain[0] == 0 ? ~plain[i] : plain[i]);
    }
  } else {
    key.append(plain.rbegin(), plain.rend());
    if (type.id == smallint || type.id == integer || type.id == bigint || type.id == money ||
        type.id == smallmoney || type.id == datetime) {
      key[start] = static_cast<char>(key[start] ^ 0x80);
    }
  }
}

}  // namespace trnkit::testdata
