#include "testdata/storage/clock.hpp"

#include <absl/time/time.h>

#include "base/error.hpp"

namespace trnkit::testdata {
namespace {

constexpr absl::CivilSecond kFirstSecond(1900);
constexpr i64 kSecondsFrom1900To1970 = absl::CivilSecond(1970) - kFirstSecond;

}  // namespace

struct Clock::Zone {
  absl::TimeZone rules;
};

Clock::Clock(const ServerOptions& options) {
  Zone zone;
  if (!absl::LoadTimeZone(options.zone, &zone.rules)) {
    throw UsageError("unknown time zone \"{}\"; give a name such as Europe/Berlin", options.zone);
  }
  zone_ = std::make_shared<Zone>(zone);
  absl::Time start;
  if (!absl::ParseTime(absl::RFC3339_full, options.start, &start, nullptr) ||
      start < absl::UnixEpoch() || absl::ToCivilYear(start, zone.rules).year() > 9000) {
    throw UsageError("\"{}\" is no time from 1970 on, such as 2026-03-14T09:00:00Z", options.start);
  }
  utc_.ticks = (absl::ToUnixSeconds(start) + kSecondsFrom1900To1970) * LogTime::kTicksPerSecond;
}

CommitTime Clock::now() const {
  const i64 seconds = utc_.ticks / LogTime::kTicksPerSecond - kSecondsFrom1900To1970;
  const int offset = zone_->rules.At(absl::FromUnixSeconds(seconds)).offset;
  return {{utc_.ticks + offset * LogTime::kTicksPerSecond}, static_cast<i16>(offset / 60)};
}

std::string spell_time(const CommitTime& time) {
  const absl::CivilSecond at = kFirstSecond + time.local.ticks / LogTime::kTicksPerSecond;
  std::string text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}", at.year(), at.month(),
                                 at.day(), at.hour(), at.minute(), at.second(),
                                 (time.local.ticks % LogTime::kTicksPerSecond * 10 + 1) / 3);
  if (time.offset) {
    const int minutes = std::abs(*time.offset);
    text += fmt::format("{}{:02}:{:02}", *time.offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
  }
  return text;
}

}  // namespace trnkit::testdata
