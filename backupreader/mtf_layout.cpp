#include "backupreader/mtf_layout.hpp"

#include <chrono>

namespace trnkit::mtf {
namespace {

constexpr std::chrono::sys_days kFirstLogDay = std::chrono::year{1900} / 1 / 1;

}  // namespace

std::optional<LogTime> decode_date(const Date& date) {
  u64 bits = 0;
  for (const u8 byte : date) {
    bits = bits << 8 | byte;
  }
  const auto day = std::chrono::year(static_cast<int>(bits >> 26)) /
                   static_cast<int>(bits >> 22 & 15) / static_cast<int>(bits >> 17 & 31);
  if (!day.ok() || std::chrono::sys_days(day) < kFirstLogDay) {
    return std::nullopt;
  }
  const i64 days = (std::chrono::sys_days(day) - kFirstLogDay).count();
  const i64 seconds = (bits >> 12 & 31) * 3600 + (bits >> 6 & 63) * 60 + (bits & 63);
  return LogTime{days * LogTime::kTicksPerDay + seconds * LogTime::kTicksPerSecond};
}

Date encode_date(LogTime time) {
  const std::chrono::year_month_day day =
      kFirstLogDay + std::chrono::days(time.ticks / LogTime::kTicksPerDay);
  const u64 seconds = time.ticks % LogTime::kTicksPerDay / LogTime::kTicksPerSecond;
  const u64 bits = static_cast<u64>(static_cast<int>(day.year())) << 26 |
                   u64{static_cast<unsigned>(day.month())} << 22 |
                   u64{static_cast<unsigned>(day.day())} << 17 | seconds / 3600 << 12 |
                   seconds / 60 % 60 << 6 | seconds % 60;
  Date date;
  for (size_t i = 0; i < date.size(); ++i) {
    date[i] = static_cast<u8>(bits >> (32 - 8 * i));
  }
  return date;
}

}  // namespace trnkit::mtf
