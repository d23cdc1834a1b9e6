// Times as the log stores them, and what is known about the clock that they were read from.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>

#include "base/bytes.hpp"

namespace trnkit {

// A reading of some clock, in ticks of 1/300 s since 1900-01-01. Stored as u32 ticks since
// midnight and i32 days.
struct LogTime {
  static constexpr i64 kTicksPerSecond = 300;
  static constexpr i64 kTicksPerDay = kTicksPerSecond * 86400;

  i64 ticks = 0;

  friend constexpr auto operator<=>(const LogTime&, const LogTime&) = default;
};

template <>
struct Wire<LogTime> {
  static constexpr size_t kSize = 8;
  static LogTime load(const u8* at) {
    return {Wire<i32>::load(at + 4) * LogTime::kTicksPerDay + Wire<u32>::load(at)};
  }
  static void store(u8* at, LogTime time) {
    Wire<u32>::store(at, static_cast<u32>(time.ticks % LogTime::kTicksPerDay));
    Wire<i32>::store(at + 4, static_cast<i32>(time.ticks / LogTime::kTicksPerDay));
  }
};

// The server's wall clock, with its offset from UTC in minutes where that is known.
struct CommitTime {
  static constexpr size_t kMostTextSize = 40;

  LogTime local;
  std::optional<i16> offset;

  friend bool operator==(const CommitTime&, const CommitTime&) = default;
};

// Writes "2026-03-14T09:26:53.590-05:00", without the offset if none is known; returns the end.
char* write_text(char* out, const CommitTime& time);
std::string to_string(const CommitTime& time);

// "2026-03-14T14:26:53.590Z", or empty if the offset is not known.
std::string to_utc_string(const CommitTime& time);

// What backup headers say of the clock around a stretch of log. Either side can be missing.
struct ZoneEvidence {
  std::optional<CommitTime> before;  // when the previous backup was taken
  std::optional<CommitTime> after;   // when the backup that holds the stretch was taken
};

// The offsets that a clock may have had at one reading. They differ if the clock was changed around
// then, and nothing tells on which side of the change the reading was taken.
struct OffsetChoice {
  i16 earlier = 0;
  i16 later = 0;

  bool decided() const { return earlier == later; }
  friend bool operator==(const OffsetChoice&, const OffsetChoice&) = default;
};

// Finds the offset of the server's clock. Copies are cheap, and calls are thread-safe.
class ServerClock {
 public:
  // Goes by the files.
  ServerClock() = default;

  // Goes by an IANA name or an offset, unless it is empty. Throws UsageError for anything else.
  explicit ServerClock(const std::string& zone);

  // `block_utc` is when the record's log block was closed, which blocks state from 2019 on.
  CommitTime read(LogTime local, std::optional<LogTime> block_utc,
                  const ZoneEvidence& evidence) const {
    const std::optional<OffsetChoice> choice = offsets(local, block_utc, evidence);
    return {local, choice && choice->decided() ? std::optional(choice->earlier) : std::nullopt};
  }

  std::optional<OffsetChoice> offsets(LogTime local, std::optional<LogTime> block_utc,
                                      const ZoneEvidence& evidence) const;

  // The zone that overrides the files, or empty.
  std::string zone_name() const;

 private:
  struct Zone;
  std::shared_ptr<const Zone> zone_;
};

}  // namespace trnkit
