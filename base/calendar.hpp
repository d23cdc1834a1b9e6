// Dates, times of day and fixed-width numbers as text. Each writer returns the end of its output.
#pragma once

#include <array>
#include <chrono>

#include "base/bytes.hpp"

namespace trnkit {

// Days are counted from 0001-01-01 in the proleptic Gregorian calendar.
inline constexpr i32 kDayOf1900 = 693595;
inline constexpr i32 kDayOf1970 = 719162;
inline constexpr i32 kLastDay = 3652058;  // 9999-12-31
inline constexpr u32 kSecondsPerDay = 86400;

inline constexpr auto kDigitPairs = [] {
  std::array<char, 200> pairs{};
  for (size_t i = 0; i < 100; ++i) {
    pairs[2 * i] = static_cast<char>('0' + i / 10);
    pairs[2 * i + 1] = static_cast<char>('0' + i % 10);
  }
  return pairs;
}();

// `value` must be below 100.
inline char* write_two_digits(char* out, u32 value) {
  std::memcpy(out, &kDigitPairs[2 * value], 2);
  return out + 2;
}

// The lowest `digits` decimal digits of `value`, with leading zeros.
inline char* write_padded(char* out, u64 value, size_t digits) {
  size_t left = digits;
  for (; left >= 2; left -= 2, value /= 100) {
    write_two_digits(out + left - 2, value % 100);
  }
  if (left != 0) {
    *out = static_cast<char>('0' + value % 10);
  }
  return out + digits;
}

inline std::chrono::year_month_day date_of_day(i32 day) {
  return std::chrono::sys_days(std::chrono::days(day - kDayOf1970));
}

inline i32 day_of_date(std::chrono::year_month_day date) {
  return static_cast<i32>(std::chrono::sys_days(date).time_since_epoch().count()) + kDayOf1970;
}

// "2026-03-14". `day` must lie in [0, kLastDay].
inline char* write_calendar_date(char* out, i32 day) {
  const std::chrono::year_month_day date = date_of_day(day);
  const auto year = static_cast<u32>(static_cast<int>(date.year()));
  write_two_digits(out, year / 100);
  write_two_digits(out + 2, year % 100);
  out[4] = '-';
  write_two_digits(out + 5, static_cast<unsigned>(date.month()));
  out[7] = '-';
  return write_two_digits(out + 8, static_cast<unsigned>(date.day()));
}

// "09:26:53". `second` must be below kSecondsPerDay.
inline char* write_time_of_day(char* out, u32 second) {
  write_two_digits(out, second / 3600);
  out[2] = ':';
  write_two_digits(out + 3, second / 60 % 60);
  out[5] = ':';
  return write_two_digits(out + 6, second % 60);
}

// "-05:00". The offset must be under 100 hours.
inline char* write_utc_offset(char* out, i32 minutes) {
  const u32 size = minutes < 0 ? -minutes : minutes;
  out[0] = minutes < 0 ? '-' : '+';
  write_two_digits(out + 1, size / 60);
  out[3] = ':';
  return write_two_digits(out + 4, size % 60);
}

// The milliseconds that SQL Server shows for ticks of 1/300 s: they end in 0, 3 or 7.
constexpr u64 milliseconds_of_ticks(u64 ticks) { return (ticks * 10 + 1) / 3; }

}  // namespace trnkit
