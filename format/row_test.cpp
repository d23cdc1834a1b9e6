#include "format/row.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

const std::string kVersionTagHex = "0800000009000e00a60300000000";

size_t length_of_hex(const std::string& hex, u16 fixed_length = 0) {
  return record_length(from_hex(hex + "eeeeeeeeeeeeeeee"), fixed_length);
}

std::string ghosted_hex(const std::string& hex, bool ghost) {
  std::string bytes = from_hex(hex);
  set_ghost({reinterpret_cast<u8*>(bytes.data()), bytes.size()}, ghost);
  return to_hex(bytes);
}

TEST(RecordFraming, EachKindEndsWhereItsContentSays) {
  EXPECT_EQ(length_of_hex("1000080001000000010000"), 11U);
  EXPECT_EQ(length_of_hex("3000090061616161610200fc01001200c019"), 18U);
  EXPECT_EQ(length_of_hex("04e101000001000000"), 9U);
  EXPECT_EQ(length_of_hex("0601000000", 5), 5U);
  EXPECT_EQ(length_of_hex("360100000002000001000e006162", 5), 14U);
  EXPECT_EQ(length_of_hex("08000f000000d62c00000000030061"), 15U);
  EXPECT_EQ(length_of_hex("4e" + kVersionTagHex), 15U);
  EXPECT_EQ(length_of_hex("0102228381"), 5U);
  EXPECT_EQ(length_of_hex("099101000001000000"), 9U);
  EXPECT_EQ(length_of_hex("07" + kVersionTagHex), 15U);
  EXPECT_EQ(length_of_hex("17003002000001006000" + kVersionTagHex), 24U);
}

TEST(RecordFraming, LengthIncludesTheOldVersionThatFollowsATag) {
  const std::string row = "5000080001000000010000";
  const std::string tag_of_three_bytes = "010000006100fcffa60300000000";
  EXPECT_EQ(length_of_hex(row + kVersionTagHex), 25U);
  EXPECT_EQ(length_of_hex(row + tag_of_three_bytes + "010203"), 28U);
  EXPECT_EQ(length_without_version(from_hex(row + tag_of_three_bytes + "010203"), 0), 11U);
  EXPECT_THROW(record_length(from_hex(row + tag_of_three_bytes + "01"), 0), InputError);
}

TEST(RecordFraming, RecordsThatOverrunTheirBytesAreRefused) {
  for (const char* hex : {"", "10", "1000ff7f", "10000200", "300004000100000100ff00", "01029988",
                          "01010a", "01010f"}) {
    EXPECT_THROW(record_length(from_hex(hex), 0), InputError) << hex;
  }
}

TEST(RecordFraming, GhostingIsReversible) {
  for (const auto& [live, ghost] : {std::pair{"3000", "3c00"},
                                    {"3200", "3c01"},
                                    {"3601", "3a01"},
                                    {"2102", "2d02"},
                                    {"1302", "1702"},
                                    {"1902", "1d02"}}) {
    EXPECT_EQ(ghosted_hex(live, true), ghost);
    EXPECT_EQ(ghosted_hex(ghost, false), live);
  }
  EXPECT_EQ(record_kind(from_hex("1702")), RecordKind::ghost_row);
  EXPECT_THROW(ghosted_hex("04e101000001000000", true), InputError);
}

TEST(CompressedRecords, WideRecordsReadBackAsWritten) {
  const std::string text(40, 'x');
  std::vector<compressed_row::Entry> entries(130);
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i] = {ByteView(text).first(i % 13), compressed_row::kEmpty, i == 77};
  }
  Buffer record;
  compressed_row::append_record(record, 0, entries);
  EXPECT_EQ(to_hex(record.view().first(3)), "218082");
  compressed_row::Reader reader(record.view());
  ASSERT_EQ(reader.columns(), entries.size());
  EXPECT_EQ(reader.end_of_columns(), record.size());
  for (const compressed_row::Entry& written : entries) {
    const compressed_row::Entry read = reader.next();
    EXPECT_EQ(read.bytes.size(), written.bytes.size());
    EXPECT_EQ(read.complex, written.complex);
  }
}

}  // namespace
}  // namespace trnkit
