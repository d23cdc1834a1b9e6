#include "logparse/rows/xml_input.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/text.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

enum XmlValueToken : u8 {
  kSqlSmallint = 0x01,
  kSqlInt = 0x02,
  kSqlReal = 0x03,
  kSqlFloat = 0x04,
  kSqlMoney = 0x05,
  kSqlBit = 0x06,
  kSqlTinyint = 0x07,
  kSqlBigint = 0x08,
  kSqlUuid = 0x09,
  kSqlDecimal = 0x0a,
  kSqlNumeric = 0x0b,
  kSqlBinary = 0x0c,
  kSqlChar = 0x0d,
  kSqlNchar = 0x0e,
  kSqlVarbinary = 0x0f,
  kSqlVarchar = 0x10,
  kSqlNvarchar = 0x11,
  kSqlDatetime = 0x12,
  kSqlSmalldatetime = 0x13,
  kSqlSmallmoney = 0x14,
  kSqlText = 0x16,
  kSqlImage = 0x17,
  kSqlNtext = 0x18,
  kSqlUdt = 0x1b,
  kXsdTimeOffset = 0x7a,
  kXsdDateTimeOffset = 0x7b,
  kXsdDateOffset = 0x7c,
  kXsdTime = 0x7d,
  kXsdDateTime = 0x7e,
  kXsdDate = 0x7f,
  kXsdOldTime = 0x81,
  kXsdOldDateTime = 0x82,
  kXsdOldDate = 0x83,
  kXsdHexBinary = 0x84,
  kXsdBase64 = 0x85,
  kXsdBoolean = 0x86,
  kXsdDecimal = 0x87,
  kXsdByte = 0x88,
  kXsdUnsignedShort = 0x89,
  kXsdUnsignedInt = 0x8a,
  kXsdUnsignedLong = 0x8b,
};

// The column type whose plain encoding and text a token shares.
std::optional<SqlType> column_type_of_token(u8 token) {
  static constexpr std::pair<u8, SqlType> kTypes[] = {{kSqlSmallint, SqlType::smallint},
                                                      {kSqlInt, SqlType::integer},
                                                      {kSqlMoney, SqlType::money},
                                                      {kSqlBit, SqlType::bit},
                                                      {kSqlTinyint, SqlType::tinyint},
                                                      {kSqlBigint, SqlType::bigint},
                                                      {kSqlUuid, SqlType::uniqueidentifier},
                                                      {kSqlSmallmoney, SqlType::smallmoney},
                                                      {kXsdDate, SqlType::date}};
  for (const auto& [known, type] : kTypes) {
    if (known == token) {
      return type;
    }
  }
  return std::nullopt;
}

// Drops the trailing zeros of the fraction that `out` ends with, and then a bare point.
void trim_fraction(Buffer& out) {
  const size_t last = out.chars().find_last_not_of('0');
  out.shrink_to(out.chars()[last] == '.' ? last : last + 1);
}

void append_zone(Buffer& out, int minutes) {
  if (minutes == 0) {
    out.push_back('Z');
  } else {
    out.advance_to(write_utc_offset(out.room(kMostScalarText), minutes));
  }
}

// XQuery's form: "1.5" from a millionth up to a million, and "1.0E7" beyond.
template <class Float>
void append_xquery_float(Buffer& out, Float value) {
  if (!std::isfinite(value)) {
    out.append(std::isnan(value) ? "NaN" : (value < 0 ? "-INF" : "INF"));
    return;
  }
  const bool plain = value == 0 || (std::abs(value) >= Float{1e-6} && std::abs(value) < Float{1e6});
  char digits[kMostScalarText];
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(digits, std::to_chars(digits, std::end(digits), value, format).ptr);
  const std::string_view mantissa = text.substr(0, text.find('e'));
  out.append(mantissa);
  if (!plain) {
    const int exponent = std::stoi(std::string(text.substr(mantissa.size() + 1)));
    out.append(fmt::format("{}E{}", mantissa.contains('.') ? "" : ".0", exponent));
  }
}

}  // namespace

ByteView XmlInput::take(size_t size) {
  if (size > rest_.size()) {
    throw InputError("an xml value ends early");
  }
  return std::exchange(rest_, rest_.from(size)).first(size);
}

size_t XmlInput::number() {
  size_t value = 0;
  for (int shift = 0; shift < 63; shift += 7) {
    const u8 part = byte();
    value |= size_t{part & 0x7fU} << shift;
    if (part < 0x80) {
      return value;
    }
  }
  throw InputError("an xml value holds an overlong number");
}

bool XmlInput::append_value(Buffer& out, u8 token) {
  constexpr u32 kUtf16CodePage = 1200;
  switch (token) {
    case kSqlNchar:
    case kSqlNvarchar:
    case kSqlNtext:
      append_utf16_as_utf8(out, utf16());
      return true;
    case kSqlChar:
    case kSqlVarchar:
    case kSqlText: {
      const ByteView bytes = counted_bytes();
      if (bytes.get<u32>(0) == kUtf16CodePage) {
        append_utf16_as_utf8(out, bytes.from(4));
      } else {
        append_code_page_as_utf8(out, bytes.get<u32>(0), bytes.from(4));
      }
      return true;
    }
    case kSqlBinary:
    case kSqlVarbinary:
    case kSqlImage:
    case kSqlUdt:
    case kXsdBase64:
      append_base64(out, counted_bytes());
      return false;
    case kXsdHexBinary:
      append_hex(out, counted_bytes());
      return false;
    default:
      break;
  }
  if (const std::optional<SqlType> id = column_type_of_token(token)) {
    append_text(out, {*id}, take(fixed_width({*id})));
  } else if (token == kSqlDatetime || token == kSqlSmalldatetime) {
    // The days come first here.
    const ColumnType type{token == kSqlDatetime ? SqlType::datetime : SqlType::smalldatetime};
    std::string bytes(take(fixed_width(type)).chars());
    std::rotate(bytes.begin(), bytes.begin() + bytes.size() / 2, bytes.end());
    append_text(out, type, bytes);
  } else if (token >= kXsdTimeOffset && token <= kXsdDateTime) {
    append_moment(out, token);
  } else if (token >= kXsdOldTime && token <= kXsdOldDate) {
    append_old_moment(out, token);
  } else {
    append_number(out, token);
  }
  return false;
}

void XmlInput::append_number(Buffer& out, u8 token) {
  switch (token) {
    case kSqlReal:
      return append_xquery_float(out, take(4).get<float>(0));
    case kSqlFloat:
      return append_xquery_float(out, take(8).get<double>(0));
    case kXsdBoolean:
      return out.append(byte() != 0 ? "true" : "false");
    case kXsdByte:
      return out.append(std::to_string(take(1).get<i8>(0)));
    case kXsdUnsignedShort:
      return out.append(std::to_string(take(2).get<u16>(0)));
    case kXsdUnsignedInt:
      return out.append(std::to_string(take(4).get<u32>(0)));
    case kXsdUnsignedLong:
      return out.append(std::to_string(take(8).get<u64>(0)));
    case kSqlDecimal:
    case kSqlNumeric:
    case kXsdDecimal: {
      const ByteView bytes = counted_bytes();
      append_text(out, {SqlType::decimal, 0, bytes[0], bytes[1]}, bytes.from(2));
      if (token == kXsdDecimal && bytes[1] != 0) {
        trim_fraction(out);
      }
      return;
    }
    default:
      throw InputError("an xml value holds the unknown token {:#x}", token);
  }
}

void XmlInput::append_moment(Buffer& out, u8 token) {
  const bool zoned = token <= kXsdDateOffset;
  const ColumnType type{zoned ? SqlType::datetimeoffset : SqlType::datetime2, 0, 0, byte()};
  const DateTime value = read_date_time(type, take(fixed_width(type))).local();
  const bool has_date = token != kXsdTimeOffset && token != kXsdTime;
  if (has_date) {
    out.advance_to(write_date(out.room(kMostScalarText), value.days));
  }
  if (token != kXsdDateOffset) {
    out.append(has_date ? "T" : "");
    out.advance_to(write_time(out.room(kMostScalarText), value.ticks, 7));
    trim_fraction(out);
  }
  if (zoned) {
    append_zone(out, value.offset);
  }
}

// The forms of SQL Server 2005: fields of mixed radix in one number, the smallest lowest.
void XmlInput::append_old_moment(Buffer& out, u8 token) {
  u64 rest = take(8).get<u64>(0) >> 2;
  const auto field = [&rest](u64 radix) { return std::exchange(rest, rest / radix) % radix; };
  int zone = 0;
  std::string time;
  if (token == kXsdOldDate) {
    zone = 840 - static_cast<int>(field(1740));
  } else {
    char text[kMostScalarText];
    time.assign(text, write_time(text, static_cast<i64>(field(86'400'000)) * 10'000, 3));
  }
  if (token != kXsdOldTime) {
    const u64 day = field(31) + 1;
    const u64 month = field(12) + 1;
    const i64 year = static_cast<i64>(rest) - 9999;
    out.append(fmt::format("{}{:04}-{:02}-{:02}{}", year < 0 ? "-" : "", std::abs(year), month, day,
                           time.empty() ? "" : "T"));
  }
  if (!time.empty()) {
    out.append(time);
    trim_fraction(out);
  }
  append_zone(out, zone);
}

}  // namespace trnkit
