#include "lsn/time.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "lsn/typed_time.hpp"

namespace trnkit {
namespace {

LogTime reading(const char* text) { return log_time_of(parse_time(text).units); }

CommitTime header(const char* text) { return {reading(text), parse_time(text).offset}; }

std::optional<i16> offset_of(const char* local, const ZoneEvidence& evidence,
                             const ServerClock& clock = {}) {
  return clock.read(reading(local), std::nullopt, evidence).offset;
}

TEST(CommitTime, PrintsTicksAsTheServerRoundsThem) {
  // 2026-03-14 is day 46,093 after 1900-01-01.
  const i64 second = 46093 * LogTime::kTicksPerDay + (9 * 3600 + 26 * 60 + 53) * 300;
  EXPECT_EQ(to_string(CommitTime{{second + 1}}), "2026-03-14T09:26:53.003");
  EXPECT_EQ(to_string(CommitTime{{second + 2}, 330}), "2026-03-14T09:26:53.007+05:30");
  EXPECT_EQ(to_string(CommitTime{{second + 299}, -300}), "2026-03-14T09:26:53.997-05:00");
  EXPECT_EQ(to_utc_string(CommitTime{{second}, 600}), "2026-03-13T23:26:53.000Z");
  EXPECT_THROW(to_string(CommitTime{{i64{1} << 55}}), InputError);
}

TEST(ServerClock, TheBlockComesBeforeTheHeaders) {
  const ZoneEvidence headers{{}, header("2026-03-14 12:00 +00:00")};
  const auto read = [&](const char* closed) {
    return ServerClock().read(reading("2026-03-14 11:00"), reading(closed), headers).offset;
  };
  EXPECT_EQ(read("2026-03-14 05:15:00.010"), 345);
  EXPECT_EQ(read("2026-03-14 18:59:59.990"), -480);
  EXPECT_EQ(read("2026-03-14 16:07"), 0) << "a block that was closed long after says nothing";
  EXPECT_EQ(read("2026-03-16 11:00"), 0);
}

TEST(ServerClock, OneHeaderDoesNotSpeakForAnotherSeason) {
  const ZoneEvidence headers{{}, header("2026-07-01 12:00 +02:00")};
  EXPECT_EQ(offset_of("2026-06-30 08:00", headers), 120);
  EXPECT_EQ(offset_of("2026-01-30 08:00", headers), std::nullopt);
  EXPECT_EQ(offset_of("2026-06-30 08:00", {}), std::nullopt);
}

TEST(ServerClock, HeadersThatDifferDecideOnlyWhatOneOfThemRulesOut) {
  const ZoneEvidence close{header("2026-10-25 02:50 +02:00"), header("2026-10-25 02:05 +01:00")};
  EXPECT_EQ(offset_of("2026-10-25 02:55", close), 120);
  EXPECT_EQ(offset_of("2026-10-25 02:03", close), 60);
  const ZoneEvidence wide{header("2026-03-29 00:00 +01:00"), header("2026-03-29 06:00 +02:00")};
  EXPECT_EQ(offset_of("2026-03-29 00:30", wide), 60);
  EXPECT_EQ(offset_of("2026-03-29 04:00", wide), std::nullopt);
  EXPECT_EQ(offset_of("2026-03-29 05:30", wide), 120);
}

TEST(ServerClock, AnOverrideFollowsDaylightSavingAndAsksTheFilesOnlyInTheRepeatedHour) {
  const ServerClock york("America/New_York");
  const ZoneEvidence wrong{{}, header("2026-07-01 12:00 +00:00")};
  EXPECT_EQ(offset_of("2026-07-01 11:00", wrong, york), -240);
  EXPECT_EQ(offset_of("2026-01-01 11:00", wrong, york), -300);
  EXPECT_EQ(offset_of("2026-11-01 01:30", {}, york), std::nullopt);
  EXPECT_EQ(york.read(reading("2026-11-01 01:30"), reading("2026-11-01 06:30"), {}).offset, -300);
}

TEST(ServerClock, AnOverrideIsANameOrAnOffset) {
  EXPECT_EQ(offset_of("2026-07-01", {}, ServerClock("+05:30")), 330);
  EXPECT_EQ(offset_of("2026-07-01", {}, ServerClock("utc-8")), -480);
  EXPECT_EQ(ServerClock("").zone_name(), "");
  for (const char* zone : {"Mars/Olympus", "/usr/share/zoneinfo/UTC", "Etc/../UTC", "+25:00"}) {
    EXPECT_THROW(ServerClock{zone}, UsageError) << zone;
  }
}

}  // namespace
}  // namespace trnkit
