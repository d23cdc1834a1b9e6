#include "lsn/time.hpp"

#include <algorithm>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "lsn/typed_time.hpp"

namespace trnkit {
namespace {

constexpr i64 kTicksPerMinute = 60 * LogTime::kTicksPerSecond;

// A commit closes its block at once unless it is lazy, as internal ones can be. So a block that
// was closed minutes off a whole quarter of an hour says nothing about the zone.
std::optional<i16> offset_by_block(LogTime local, LogTime block_utc) {
  constexpr i64 kQuarter = 15 * kTicksPerMinute;
  constexpr i64 kWestmost = -12 * 60 * kTicksPerMinute;
  constexpr i64 kEastmost = 14 * 60 * kTicksPerMinute;
  constexpr i64 kMostLag = 2 * kTicksPerMinute;
  const i64 shifted = local.ticks - block_utc.ticks - kWestmost + kMostLag;
  if (shifted < 0 || shifted > kEastmost - kWestmost + kQuarter / 2 ||
      shifted % kQuarter > 2 * kMostLag) {
    return std::nullopt;
  }
  return static_cast<i16>(shifted / kQuarter * 15 + kWestmost / kTicksPerMinute);
}

// One header speaks for the days around it, but not for another season.
bool is_near(const std::optional<CommitTime>& header, LogTime local) {
  constexpr i64 kReach = 7 * LogTime::kTicksPerDay;
  return header && header->offset && std::abs(local.ticks - header->local.ticks) <= kReach;
}

// An offset is possible if it puts the reading between the instants of the two backups.
OffsetChoice offsets_between(LogTime local, const CommitTime& before, const CommitTime& after) {
  const auto fits = [&](i16 offset) {
    constexpr i64 kSlack = kTicksPerMinute;  // a backup holds commits from after it began
    const i64 utc = local.ticks - offset * kTicksPerMinute;
    return utc >= before.local.ticks - *before.offset * kTicksPerMinute - kSlack &&
           utc <= after.local.ticks - *after.offset * kTicksPerMinute + kSlack;
  };
  if (fits(*before.offset) == fits(*after.offset)) {
    return {*before.offset, *after.offset};
  }
  const i16 offset = fits(*before.offset) ? *before.offset : *after.offset;
  return {offset, offset};
}

std::optional<OffsetChoice> offsets_by_headers(LogTime local, const ZoneEvidence& evidence) {
  constexpr i64 kShortestSeason = 100 * LogTime::kTicksPerDay;
  const auto& [before, after] = evidence;
  if (before && before->offset && after && after->offset &&
      after->local.ticks - before->local.ticks < kShortestSeason) {
    if (*before->offset == *after->offset) {
      return OffsetChoice{*after->offset, *after->offset};
    }
    return offsets_between(local, *before, *after);
  }
  if (is_near(after, local)) {
    return OffsetChoice{*after->offset, *after->offset};
  }
  if (is_near(before, local)) {
    return OffsetChoice{*before->offset, *before->offset};
  }
  return std::nullopt;
}

std::optional<OffsetChoice> offsets_by_files(LogTime local, std::optional<LogTime> block_utc,
                                             const ZoneEvidence& evidence) {
  if (const auto offset = block_utc ? offset_by_block(local, *block_utc) : std::nullopt) {
    return OffsetChoice{*offset, *offset};
  }
  return offsets_by_headers(local, evidence);
}

absl::TimeZone load_zone(const std::string& name) {
  if (const std::optional<i16> minutes = parse_utc_offset(name)) {
    return absl::FixedTimeZone(*minutes * 60);
  }
  // Abseil would also open any path.
  const bool is_name = !name.empty() && absl::ascii_isalpha(name[0]) &&
                       name.find_first_of(".:") == std::string::npos;
  absl::TimeZone zone;
  if (!is_name || !absl::LoadTimeZone(name, &zone)) {
    throw UsageError(
        "'{}' is not a time zone; give an IANA name in its own letter case, such as "
        "America/New_York, or an offset such as -05:00",
        name);
  }
  return zone;
}

}  // namespace

char* write_text(char* out, const CommitTime& time) {
  constexpr i64 kEnd = i64{kLastDay + 1} * LogTime::kTicksPerDay;
  const i64 since_year_one = time.local.ticks + kDayOf1900 * LogTime::kTicksPerDay;
  if (since_year_one < 0 || since_year_one >= kEnd) [[unlikely]] {
    throw InputError("the log holds a time outside the years 1 to 9999");
  }
  const auto ticks = static_cast<u64>(since_year_one);
  const auto of_day = static_cast<u32>(ticks % LogTime::kTicksPerDay);
  out = write_calendar_date(out, static_cast<i32>(ticks / LogTime::kTicksPerDay));
  *out++ = 'T';
  out = write_time_of_day(out, of_day / LogTime::kTicksPerSecond);
  *out++ = '.';
  out = write_padded(out, milliseconds_of_ticks(of_day % LogTime::kTicksPerSecond), 3);
  return time.offset ? write_utc_offset(out, *time.offset) : out;
}

std::string to_string(const CommitTime& time) {
  char text[CommitTime::kMostTextSize];
  return {text, write_text(text, time)};
}

std::string to_utc_string(const CommitTime& time) {
  if (!time.offset) {
    return "";
  }
  return to_string(CommitTime{{time.local.ticks - *time.offset * kTicksPerMinute}}) + "Z";
}

struct ServerClock::Zone {
  absl::TimeZone rules;
};

ServerClock::ServerClock(const std::string& zone)
    : zone_(zone.empty() ? nullptr : std::make_shared<const Zone>(Zone{load_zone(zone)})) {}

std::string ServerClock::zone_name() const { return zone_ ? zone_->rules.name() : ""; }

std::optional<OffsetChoice> ServerClock::offsets(LogTime local, std::optional<LogTime> block_utc,
                                                 const ZoneEvidence& evidence) const {
  if (!zone_) {
    return offsets_by_files(local, block_utc, evidence);
  }
  const i64 unix_reading =
      local.ticks / LogTime::kTicksPerSecond - i64{kDayOf1970 - kDayOf1900} * kSecondsPerDay;
  const absl::TimeZone::TimeInfo found = zone_->rules.At(absl::CivilSecond() + unix_reading);
  const auto offset_at = [&](absl::Time instant) {
    return static_cast<i16>((unix_reading - absl::ToUnixSeconds(instant)) / 60);
  };
  const OffsetChoice choice{offset_at(found.pre), offset_at(found.post)};
  if (choice.decided()) {
    return choice;
  }
  const std::optional<OffsetChoice> stated = offsets_by_files(local, block_utc, evidence);
  const bool settles = stated && stated->decided() &&
                       (stated->earlier == choice.earlier || stated->earlier == choice.later);
  return settles ? *stated : choice;
}

}  // namespace trnkit
