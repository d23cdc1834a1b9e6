#include <cstdlib>

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "logparse/rows/digits.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

constexpr i32 kDayOfYear1 = -kDayOf1970;
constexpr i32 kDayOfYear1900 = kDayOf1900 - kDayOf1970;
constexpr i32 kDayOfYear10000 = kLastDay + 1 - kDayOf1970;
constexpr i64 kTicksPerMinute = DateTime::kTicksPerSecond * 60;
constexpr int kTickDigits = 7;
constexpr size_t kDateSize = 3;

[[noreturn, gnu::noinline]] void throw_bad_time(const ColumnType& type, ByteView bytes) {
  throw InputError("0x{} is no value of {}",
                   to_hex(bytes.first(std::min<size_t>(bytes.size(), 16))), to_string(type));
}

// Reads a time that `rest` bytes follow.
inline i64 read_ticks(const ColumnType& type, ByteView bytes, size_t rest) {
  const size_t size = bytes.size() - rest;
  if (size < 3 || size > 5 || type.scale > kTickDigits) [[unlikely]] {
    throw_bad_time(type, bytes);
  }
  const auto unit = static_cast<u64>(kPowersOfTen[kTickDigits - type.scale]);
  return static_cast<i64>(read_unsigned({bytes.data(), size}) * unit);
}

inline i32 read_days(ByteView bytes, size_t offset) {
  return kDayOfYear1 + static_cast<i32>(read_unsigned(bytes.sub(offset, kDateSize)));
}

inline DateTime read_unchecked(const ColumnType& type, ByteView bytes) {
  switch (type.id) {
    case SqlType::date:
      return {read_days(bytes, 0)};
    case SqlType::time:
      return {0, read_ticks(type, bytes, 0)};
    case SqlType::smalldatetime:
      return {kDayOfYear1900 + bytes.get<u16>(2), bytes.get<u16>(0) * kTicksPerMinute};
    case SqlType::datetime: {
      const auto milliseconds = static_cast<i64>(milliseconds_of_ticks(bytes.get<u32>(0)));
      const i64 days = std::max<i64>(bytes.get<i32>(4), 2 * kDayOfYear1) + kDayOfYear1900;
      return {static_cast<i32>(days), milliseconds * (DateTime::kTicksPerSecond / 1000)};
    }
    case SqlType::datetime2:
      return {read_days(bytes, bytes.size() - kDateSize), read_ticks(type, bytes, kDateSize)};
    default:
      return {read_days(bytes, bytes.size() - kDateSize - 2),
              read_ticks(type, bytes, kDateSize + 2), bytes.get<i16>(bytes.size() - 2)};
  }
}

inline bool in_range(const DateTime& value) {
  return value.days >= kDayOfYear1 && value.days < kDayOfYear10000 &&
         static_cast<u64>(value.ticks) < DateTime::kTicksPerDay;
}

}  // namespace

DateTime DateTime::local() const {
  const i64 shifted = ticks + offset * kTicksPerMinute;
  const i32 carry = shifted < 0 ? -1 : (shifted >= kTicksPerDay ? 1 : 0);
  return {days + carry, shifted - carry * kTicksPerDay, offset};
}

DateTime read_date_time(const ColumnType& type, ByteView bytes) {
  constexpr int kMostOffset = 14 * 60;
  const DateTime value = read_unchecked(type, bytes);
  const bool good_offset = value.offset == 0 || (std::abs(value.offset) <= kMostOffset &&
                                                 in_range(value) && in_range(value.local()));
  if (!in_range(value) || !good_offset) [[unlikely]] {
    throw_bad_time(type, bytes);
  }
  return value;
}

// Rows that change together mostly have the same few dates.
char* write_date(char* out, i32 days) {
  constexpr size_t kDateText = 10;
  struct Written {
    i32 day = -1;
    std::array<char, 12> text{};
  };
  static constinit thread_local std::array<Written, 32> recent{};
  const i32 day = days + kDayOf1970;
  Written& written = recent[static_cast<u32>(day) % recent.size()];
  if (written.day != day) [[unlikely]] {
    written.day = day;
    write_calendar_date(written.text.data(), day);
    return write_calendar_date(out, day);  // reading back what was written in parts is slower
  }
  std::memcpy(out, written.text.data(), kDateText);
  return out + kDateText;
}

char* write_time(char* out, i64 ticks, int digits) {
  out = write_time_of_day(out, static_cast<u64>(ticks) / DateTime::kTicksPerSecond);
  // Seven digits leave the first of eight for the point.
  const u64 fraction = eight_digits(static_cast<u64>(ticks) % DateTime::kTicksPerSecond);
  return write_word(out, fraction | kEightZeros << 8 | '.', digits == 0 ? 0 : digits + 1);
}

[[gnu::flatten]] char* write_date_time(char* out, const ColumnType& type, ByteView bytes,
                                       char separator) {
  DateTime value = read_date_time(type, bytes);
  if (type.id == SqlType::time) {
    return write_time(out, value.ticks, type.scale);
  }
  if (value.offset != 0) {
    value = value.local();
  }
  out = write_date(out, value.days);
  if (type.id == SqlType::date) {
    return out;
  }
  *out++ = separator;
  const int digits =
      type.id == SqlType::datetime ? 3 : (type.id == SqlType::smalldatetime ? 0 : type.scale);
  out = write_time(out, value.ticks, digits);
  return type.id == SqlType::datetimeoffset ? write_utc_offset(out, value.offset) : out;
}

}  // namespace trnkit
