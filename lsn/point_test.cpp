#include "lsn/point.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "lsn/spelling.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Lsn kSampleLsn{43, 504, 17};

TEST(Spelling, EveryFormNamesTheSameLsn) {
  for (const char* text :
       {"0000002b:000001f8:0011", "0000002B:000001F8:0011", "'0x0000002b:000001f8:0011'",
        "0x2b:1f8:11", "43:504:17", "(43:504:17)", "43000000050400017", "0x0000002B000001F80011",
        "N'lsn:43000000050400017'", "LSN:0x0000002b:000001f8:0011",
        "\xef\xbb\xbf 43000000050400017\r\n"}) {
    EXPECT_EQ(parse_lsn(text), kSampleLsn) << text;
  }
  EXPECT_EQ(to_numeric(kSampleLsn), "43000000050400017");
  EXPECT_EQ(to_binary(kSampleLsn), "0x0000002B000001F80011");
  EXPECT_EQ(to_decimal_triple(kSampleLsn), "43:504:17");
}

TEST(Spelling, OnlyAPaddedTripleIsHex) {
  EXPECT_EQ(parse_lsn("00000043:00000504:0017"), (Lsn{0x43, 0x504, 0x17}));
  EXPECT_EQ(parse_lsn("0043:0504:0017"), kSampleLsn);
}

TEST(Spelling, TwentyFiveDigitsDoNotOverflow) {
  EXPECT_EQ(to_numeric(Lsn::max()), "4294967295429496729565535");
  EXPECT_EQ(parse_lsn("4294967295429496729565535"), Lsn::max());
}

TEST(Spelling, RefusesWhatIsNoLsn) {
  for (const char* text :
       {"", "NULL", "17", "2b:1f8:11", "1:2", "1:2:3:4", "-1:2:3", "0x2B", "()", "4.3E+16",
        "4294967296000000050400017", "43000000050465536", "1:2:65536"}) {
    EXPECT_THROW(parse_lsn(text), UsageError) << text;
  }
}

TEST(Spelling, ReadsTransactionIds) {
  EXPECT_EQ(parse_transaction_id("0001:000004D2"), TransactionId{0x1000004d2});
  EXPECT_THROW(parse_transaction_id("1234"), UsageError);
  EXPECT_THROW(parse_transaction_id("10000:0"), UsageError);
}

TEST(TypedTime, ReadsWhatPeopleAndServersWrite) {
  const std::pair<const char*, const char*> cases[] = {
      {"2026-03-14", "2026-03-14T00:00:00"},
      {"2026-03-14 13:45", "2026-03-14T13:45:00"},
      {"2026-3-4 9:05:07", "2026-03-04T09:05:07"},
      {"2026-03-14t13:45:07.5z", "2026-03-14T13:45:07.500+00:00"},
      {"2026-03-14T13:45:07,25-0530", "2026-03-14T13:45:07.250-05:30"},
      {"2026-03-14 13:45:07.1234567 +01:00", "2026-03-14T13:45:07.1234567+01:00"},
      {"2026-03-14 13:45 UTC", "2026-03-14T13:45:00+00:00"},
      {"2026/03/14 13:45:07:450", "2026-03-14T13:45:07.450"},
      {"2026/03/14 13:45:07:3", "2026-03-14T13:45:07.003"},
      {"20260314 13:45", "2026-03-14T13:45:00"},
      {"20260314T134507Z", "2026-03-14T13:45:07+00:00"},
      {"Mar 14 2026  1:45PM", "2026-03-14T13:45:00"},
      {"Mar  4 2026 12:05:07:450AM", "2026-03-04T00:05:07.450"},
      {"March 4, 2026, 12:05 pm", "2026-03-04T12:05:00"},
      {"04-MAR-2026 13:45", "2026-03-04T13:45:00"},
      {"3/14/2026 1:45:07 PM", "2026-03-14T13:45:07"},
      {"14.03.2026 13:45", "2026-03-14T13:45:00"},
      {"03/03/2026", "2026-03-03T00:00:00"},
      {"2024-02-29", "2024-02-29T00:00:00"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(to_string(parse_time(text)), expected) << text;
  }
}

TEST(TypedTime, RefusesADayAndMonthThatCouldBeSwapped) {
  EXPECT_THAT(
      [] { parse_time("03/04/2026 10:00"); },
      ThrowsMessage<UsageError>(HasSubstr("3 April or 4 March; write 2026-04-03 or 2026-03-04")));
}

TEST(TypedTime, RefusesImpossibleTimes) {
  for (const char* text :
       {"", "yesterday", "2026-02-29", "2026-13-01", "2026-257-01", "14/03/26", "1899-12-31",
        "2026-03-14 24:00", "2026-03-14 13:60", "2026-03-14 13:45PM", "2026-03-14 13:45 EST",
        "2026-03-14 13:45+15:00", "2026-03-14 13:", "2026-03-14 13:45:07.", "13/13/2026"}) {
    EXPECT_THROW(parse_time(text), UsageError) << text;
  }
}

TEST(Point, TellsItsKindsApart) {
  EXPECT_EQ(parse_point("43:504:17"), Point(kSampleLsn));
  EXPECT_EQ(parse_point("20260314"), Point(parse_time("2026-03-14")));
  EXPECT_EQ(parse_point("Mark:Before Release"), Point(MarkPoint{"Before Release"}));
  EXPECT_EQ(parse_point("commit_time: 2026-03-14T10:00:00"),
            Point(parse_time("2026-03-14 10:00Z")));
  EXPECT_THAT([] { parse_point("13:45:00"); },
              ThrowsMessage<UsageError>(HasSubstr("needs a date")));
  EXPECT_THROW(parse_point("mark:"), UsageError);
}

TEST(Point, OurCheckpointIsVersionedAndWhole) {
  EXPECT_EQ(checkpoint_text(kSampleLsn), "trnkit:v1:0000002b:000001f8:0011");
  EXPECT_EQ(parse_point("trnkit:v1:0000002b:000001f8:0011"), Point(ResumePoint{kSampleLsn}));
  EXPECT_THAT([] { parse_point("trnkit:v2:0000002b:000001f8:0011"); },
              ThrowsMessage<UsageError>(HasSubstr("version")));
  EXPECT_THAT([] { parse_point("trnkit:v1:00000043:00000504:001"); },
              ThrowsMessage<UsageError>(HasSubstr("cut short")));
}

TEST(Point, ADmsCheckpointStandsForItsLowestLsn) {
  EXPECT_EQ(parse_point("checkpoint:V1#7#0000002c:00000010:0001;0000002b:000001f8:0011#0#0#*#0#9"),
            Point(kSampleLsn));
  EXPECT_THROW(parse_point("checkpoint:V1#1#000004AF/B00000D0#0#0#*#0#0"), UsageError);
}

}  // namespace
}  // namespace trnkit
