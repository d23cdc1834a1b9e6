// Times as people type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lsn/time.hpp"

namespace trnkit {

// Times are compared in units of 100 ns since 1900-01-01, the finest that SQL Server prints.
inline constexpr i64 kUnitsPerSecond = 10'000'000;
inline constexpr i64 kUnitsPerMinute = 60 * kUnitsPerSecond;

// A logged time counts as the millisecond that is shown for it, so that a time that is typed back
// equals the one that was printed.
i64 units_of(LogTime time);

// The last tick that is not after `units`.
LogTime log_time_of(i64 units);

// With an offset it is an instant; without one, a reading of the server's wall clock.
struct TypedTime {
  i64 units = 0;  // as written, before the offset is taken away
  std::optional<i16> offset;

  friend bool operator==(const TypedTime&, const TypedTime&) = default;
};

std::string to_string(const TypedTime& time);

// Reads ISO 8601, SQL Server's output styles and the usual regional forms. Gives nothing if the
// text does not begin with a date. Throws UsageError if it does, but is impossible or ambiguous.
std::optional<TypedTime> try_parse_time(std::string_view text);
TypedTime parse_time(std::string_view text);

// Minutes east of UTC, from "Z", "UTC", "+01:00", "-0500", "UTC+2" and the like.
std::optional<i16> parse_utc_offset(std::string_view text);

}  // namespace trnkit
