// From the plain bytes of a Cell to typed values and text. JSON and every target share these.
// All are thread-safe, and throw InputError for bytes that are no value of the type.
//
// Text is always valid UTF-8, and loses nothing. What is not a character becomes one of plane 16's
// private ones: a lone surrogate D800+n is U+10F000+n, and a byte b that its code page leaves
// undefined is U+10F800+b, or U+0080 to U+009F where Windows reads it so. A stored character
// between U+10F000 and U+10F8FF is treated as its surrogates or bytes, so no two texts collide.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "base/calendar.hpp"
#include "logparse/rows/column_type.hpp"
#include "logparse/rows/digits.hpp"

namespace trnkit {

// ---- Numbers

// bit, tinyint, smallint, int and bigint.
inline i64 read_integer(ByteView bytes) {
  switch (bytes.size()) {
    case 1:
      return bytes[0];
    case 2:
      return bytes.get<i16>(0);
    case 4:
      return bytes.get<i32>(0);
    default:
      return bytes.get<i64>(0);
  }
}

// real and float. A real converts back exactly. SQL Server has no infinity or NaN.
double read_float(ByteView bytes);

// units / 10^scale.
struct Decimal {
  i128 units = 0;
  u8 scale = 0;
};

// decimal, numeric, money and smallmoney.
Decimal read_decimal(const ColumnType& type, ByteView bytes);

// ---- Dates and times

struct DateTime {
  static constexpr i64 kTicksPerSecond = 10'000'000;
  static constexpr i64 kTicksPerDay = kTicksPerSecond * 86400;

  i32 days = 0;    // since 1970-01-01; 0 for a time
  i64 ticks = 0;   // of 100 ns since midnight; a datetime's are rounded to milliseconds
  i16 offset = 0;  // of a datetimeoffset, in minutes. Its days and ticks are in UTC

  i64 unix_ticks() const { return days * kTicksPerDay + ticks; }
  i64 unix_microseconds() const { return days * (kTicksPerDay / 10) + ticks / 10; }

  // The wall clock at `offset`.
  DateTime local() const;
};

// date, time, smalldatetime, datetime, datetime2 and datetimeoffset.
DateTime read_date_time(const ColumnType& type, ByteView bytes);

// ---- Short text. These return the end of their text, and may use kMostScalarText bytes.

inline constexpr size_t kMostScalarText = 64;

char* write_decimal(char* out, const Decimal& value);  // "-0.50"
char* write_float(char* out, ByteView bytes);          // the shortest that reads back the same
char* write_date(char* out, i32 days);                 // "2026-03-14"
char* write_time(char* out, i64 ticks, int digits);    // "09:26:53.59"
char* write_guid(char* out, ByteView bytes);           // upper case

// Any type of read_decimal.
char* write_decimal(char* out, const ColumnType& type, ByteView bytes);

[[gnu::always_inline]] inline char* write_integer(char* out, i64 value) {
  if (static_cast<u64>(value) < 100) {
    const size_t zeros = value < 10 ? 1 : 0;
    std::memcpy(out, &kDigitPairs[2 * value + zeros], 2);
    return out + 2 - zeros;
  }
  return static_cast<u64>(value) < kEightDigitLimit ? write_short(out, value, 1)
                                                    : write_decimal(out, {value, 0});
}

// Any type of read_date_time, as in JSON; `separator` stands between date and time.
char* write_date_time(char* out, const ColumnType& type, ByteView bytes, char separator = 'T');

// Uses only the four bytes that each three, or fewer at the end, become.
char* write_base64(char* out, ByteView bytes);

// A uniqueidentifier's 16 bytes in the order in which they print. It uses only those 16.
char* write_guid_bytes(char* out, ByteView bytes);

// ---- Values of any length. `bytes` must not lie in `out`.

// Which SRID spatial values are labelled with. Coordinates never change.
struct SridChoice {
  enum class Rule : u8 { stored, dms_default, fixed };

  Rule rule = Rule::stored;
  i32 srid = 0;  // for Rule::fixed

  // Reads "stored", "default" or a number. Throws UsageError for anything else.
  static SridChoice parse(std::string_view text);
};

// char, varchar, text, nchar, nvarchar and ntext, with any padding.
void append_utf8(Buffer& out, const ColumnType& type, ByteView bytes);
std::string utf16_to_utf8(ByteView bytes);

// The same without a copy where the bytes are UTF-8 already. May clear and use `scratch`.
std::string_view as_utf8(const ColumnType& type, ByteView bytes, Buffer& scratch);

void append_base64(Buffer& out, ByteView bytes);
void append_hex(Buffer& out, ByteView bytes);  // upper case, with no prefix
void append_xml(Buffer& out, ByteView bytes);
void append_hierarchyid(Buffer& out, ByteView bytes);

// geometry and geography, x first. EWKB is little-endian; `with_srid` false gives ISO WKB instead.
// WKB cannot express FULLGLOBE, which is refused.
void append_ewkt(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid = {});
void append_ewkb(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid = {},
                 bool with_srid = true);
bool has_curves_or_measures(const ColumnType& type, ByteView bytes);
i32 read_srid(const ColumnType& type, ByteView bytes, SridChoice srid = {});

// The value inside a sql_variant, which every function here accepts.
struct Variant {
  ColumnType type;
  ByteView bytes;
};
Variant read_variant(ByteView bytes);

std::vector<float> read_vector(ByteView bytes);

// The one text form of a value of any type: as in JSON without quotes, except that a bit is 1 or 0,
// bytes are 0x and hex digits, and a sql_variant is just its value. A vector is "[1,2.5]".
void append_text(Buffer& out, const ColumnType& type, ByteView bytes, SridChoice srid = {});
std::string to_text(const ColumnType& type, ByteView bytes, SridChoice srid = {});

// Appends one part of a key; nothing stands for NULL. Keys get the same bytes exactly when their
// values are the same, whatever the width, scale or encoding of their types. Collations play no
// part: "a", "A" and "a " all differ, as they do in a target.
void append_key_part(Buffer& out, const ColumnType& type, std::optional<ByteView> bytes);

// How many of the first `limit` bytes of a large value make a value of their own, with no character
// split. Nothing for types whose start alone cannot be decoded, such as xml and spatial ones.
std::optional<size_t> cut_length(const ColumnType& type, ByteView bytes, size_t limit);

}  // namespace trnkit
