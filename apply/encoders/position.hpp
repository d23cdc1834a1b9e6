// A change's place in the stream as text that sorts in stream order.
#pragma once

#include "base/calendar.hpp"
#include "logparse/changes/change.hpp"

namespace trnkit {

inline constexpr size_t kSeqDigits = 10;
inline constexpr size_t kPositionSize = 2 * (Lsn::kTextSize + 1) + kSeqDigits;

// "0000002b:000001f8:0011/0000002b:000001f0:0002/0000000001": commit LSN, LSN and seq.
inline char* write_position(char* out, Lsn commit, Lsn lsn, u32 seq) {
  out = write_text(out, commit);
  *out++ = '/';
  out = write_text(out, lsn);
  *out++ = '/';
  return write_padded(out, seq, kSeqDigits);
}

// A commit's time in microseconds since 1970. With no zone known, the server's clock counts as UTC.
inline i64 commit_unix_microseconds(const Commit& commit) {
  constexpr i64 kMillisecondsFrom1900 = i64{kDayOf1970 - kDayOf1900} * kSecondsPerDay * 1000;
  if (commit.time.local.ticks <= 0) {
    return 0;  // a snapshot with no commit before it
  }
  const auto local = static_cast<i64>(milliseconds_of_ticks(commit.time.local.ticks));
  return (local - kMillisecondsFrom1900 - i64{commit.time.offset.value_or(0)} * 60'000) * 1000;
}

inline constexpr size_t kUtcTimeSize = 26;

// "2026-03-14T14:26:53.590000", with `separator` for the T.
inline char* write_utc_time(char* out, i64 unix_microseconds, char separator) {
  constexpr u64 kPerDay = u64{kSecondsPerDay} * 1'000'000;
  const u64 since_year_1 = unix_microseconds + kDayOf1970 * kPerDay;
  out = write_calendar_date(out, static_cast<i32>(std::min<u64>(since_year_1 / kPerDay, kLastDay)));
  *out++ = separator;
  out = write_time_of_day(out, since_year_1 % kPerDay / 1'000'000);
  *out++ = '.';
  return write_padded(out, since_year_1 % 1'000'000, 6);
}

inline constexpr const char* kUnknownZoneWarning =
    "the input does not state the server's time zone, so commit times are written as if it were "
    "UTC; name it with --timezone";

// "dbo.Orders at 0000002b:000001f8:0011", for errors.
inline std::string describe_change(const Change& change) {
  const std::string name = change.table->qualified_name();
  return change.lsn.is_null() ? name : fmt::format("{} at {}", name, change.lsn);
}

}  // namespace trnkit
