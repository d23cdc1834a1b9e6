#include <map>

#include <absl/strings/str_join.h>
#include <gtest/gtest.h>

#include "logparse/rows/large_value.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

// A plain record from its status byte, fixed part, count and bitmap, and variable entries, all in
// hex. An entry that starts with * is complex.
std::string plain_record(const std::string& status, const std::string& fixed,
                         const std::string& nulls, const std::vector<std::string>& entries = {}) {
  std::string head =
      from_hex(status + "00") + bytes_of_value<u16>(4 + fixed.size() / 2) + from_hex(fixed + nulls);
  if (entries.empty()) {
    return head;
  }
  head += bytes_of_value<u16>(entries.size());
  const size_t start = head.size() + 2 * entries.size();
  std::string values;
  for (const std::string& entry : entries) {
    const bool complex = entry.starts_with('*');
    values += from_hex(entry.substr(complex ? 1 : 0));
    head += bytes_of_value<u16>(start + values.size() + (complex ? 0x8000 : 0));
  }
  return head + values;
}

std::string row_text(const RowLayout& layout, const RowImage& image) {
  RowDecoder decoder;
  std::vector<std::string> texts;
  for (const Cell& cell : decoder.decode(layout, image)) {
    const ColumnType& type = layout.columns()[texts.size()].type;
    texts.push_back(cell.state == CellState::value
                        ? to_text(type, cell.bytes)
                        : (cell.state == CellState::null ? "NULL" : "?"));
  }
  return absl::StrJoin(texts, "|");
}

const std::string kBackPointerHex = "*0004e101000001000000";
const std::string kOverflowHex = "020000000100000023480000030000004d03000001000000";

RowLayout mixed_layout() {
  return {{{type_named("int"), 4, 1},
           {type_named("bit"), 8, 2, 3},
           {type_named("varchar(9)"), -1, 3},
           {type_named("varchar(9)"), -2, 4},
           {type_named("char(3)"), 9, 5, 0, 0, "x"}},
          5,
          false};
}

TEST(PlainRows, TrailingValuesAreEmptyUnlessNullAndLaterColumnsTakeTheirDefault) {
  EXPECT_EQ(row_text(mixed_layout(), {plain_record("30", "0700000008", "0400f0", {"61"})}),
            "7|1|a||x  ");
  EXPECT_EQ(row_text(mixed_layout(), {plain_record("10", "07000000f7616263", "050009")}),
            "NULL|0||NULL|abc");
  EXPECT_EQ(row_text(mixed_layout(), {plain_record("10", "07000000", "010000")}),
            "7|NULL|NULL|NULL|x  ");
}

TEST(PlainRows, ABackPointerAndAVersionTagAreNoValues) {
  const std::string record = plain_record("72", "0700000008", "040000", {"61", kBackPointerHex});
  EXPECT_EQ(row_text(mixed_layout(), {record + std::string(14, 'v')}), "7|1|a||x  ");
  EXPECT_TRUE(RowDecoder().off_row_pointers(mixed_layout(), record).empty());
}

TEST(PlainRows, RecordsThatDoNotFitTheLayoutAreRefused) {
  for (const std::string& record :
       {plain_record("10", "0700000008616263", "060000"), plain_record("10", "0700", "010000"),
        from_hex("04e101000001000000"), plain_record("32", "0700000008", "040000", {"61"})}) {
    EXPECT_THROW(row_text(mixed_layout(), {record}), InputError) << to_hex(record);
  }
}

TEST(PlainRows, ValuesOffTheRowMustBeAttached) {
  const std::string record = plain_record("30", "0700000008", "040000", {"61", "*" + kOverflowHex});
  RowDecoder decoder;
  const std::span<const OffRowPointer> pointers = decoder.off_row_pointers(mixed_layout(), record);
  ASSERT_EQ(pointers.size(), 1U);
  EXPECT_EQ(pointers[0].column, 3U);
  EXPECT_EQ(to_hex(pointers[0].pointer), kOverflowHex);
  EXPECT_THROW(row_text(mixed_layout(), {record}), InputError);
  Buffer attached;
  const size_t opened = open_attachment(attached, 3);
  attached.append("far");
  close_attachment(attached, opened, CellState::value);
  EXPECT_EQ(row_text(mixed_layout(), {record, attached.view()}), "7|1|a|far|x  ");
  EXPECT_EQ(row_text(mixed_layout(), {{}, attached.view()}), "?|?|?|far|?");
}

TEST(PlainRows, VardecimalIsAVariableColumn) {
  const RowLayout layout({{type_named("char(5)"), 4, 1}, {type_named("decimal(38,2)"), -1, 2}}, 2,
                         false);
  EXPECT_EQ(row_text(layout, {from_hex("3000090061616161610200fc01001200c019")}), "aaaaa|1.00");
}

TEST(PlainRows, TheSparseVectorStandsInPlaceOfOmittedColumns) {
  const std::string vector = "*05000200030006001000140003000000d2040000";
  const RowLayout layout({{type_named("varchar(9)"), -1, 1},
                          {type_named("int"), 0, 0, 0, 6},
                          {type_named("int"), 0, 0, 0, 4}},
                         4, true);
  EXPECT_EQ(row_text(layout, {plain_record("30", "", "010000", {vector})}), "|1234|NULL");
  EXPECT_EQ(row_text(layout, {plain_record("32", "", "010000", {"61", vector, kBackPointerHex})}),
            "a|1234|NULL");
  EXPECT_EQ(row_text(layout, {plain_record("10", "", "010001")}), "NULL|NULL|NULL");
}

class LargeValues : public testing::Test {
 protected:
  static std::string rid(u32 page) { return bytes_of_value(page) + from_hex("01000000"); }

  void add(u32 page, u16 type, const std::string& content) {
    nodes_[page] = from_hex("0800") + bytes_of_value<u16>(14 + content.size()) +
                   from_hex("0000234800000000") + bytes_of_value(type) + content + "beyond";
  }

  void add_interior(u32 page, const std::vector<std::pair<u64, u32>>& links) {
    std::string content = from_hex("f501") + bytes_of_value<u32>(links.size());
    for (const auto& [end, child] : links) {
      content += bytes_of_value(end) + rid(child);
    }
    add(page, 2, content);
  }

  std::optional<std::string> read(const std::string& pointer, size_t enough = ~size_t{0}) {
    Buffer out;
    const auto source = [this](Rid at) { return ByteView(current_ = nodes_.at(at.page.page)); };
    return read_large_value(pointer, source, out, enough) ? std::optional(std::string(out.chars()))
                                                          : std::nullopt;
  }

  static std::string text_pointer(u32 page) { return from_hex("0000234800000000") + rid(page); }

  std::map<u32, std::string> nodes_;
  std::string current_;
};

TEST_F(LargeValues, TreesJoinInOrderWhicheverWayDeepOffsetsCount) {
  add(1, 3, "ab");
  add(2, 3, "cde");
  add_interior(3, {{2, 1}, {5, 2}});
  add(7, 3, "fgh");
  add(8, 3, "ij");
  add(9, 3, "klm");
  add_interior(4, {{3, 7}, {5, 8}});
  add_interior(5, {{13, 9}});
  add_interior(6, {{5, 3}, {10, 4}, {13, 5}});
  EXPECT_EQ(read(text_pointer(6)), "abcdefghijklm");
  EXPECT_EQ(read(text_pointer(6), 3), "abcde");
}

TEST_F(LargeValues, EveryFormOfRootIsRead) {
  add(845, 3, "abc");
  add(1, 0, from_hex("020000000000") + "hi and padding");
  add(2, 8, "");
  add(3, 5, from_hex("0500010000000000000003000000") + rid(845) + "an unused link");
  EXPECT_EQ(read(from_hex(kOverflowHex)), "abc");
  EXPECT_EQ(read(text_pointer(1)), "hi");
  EXPECT_EQ(read(text_pointer(2)), std::nullopt);
  EXPECT_EQ(read(text_pointer(3)), "abc");
  EXPECT_EQ(blob_id_of_pointer(from_hex(kOverflowHex)), blob_id_of_fragment(nodes_[845]));
  EXPECT_EQ(blob_id_of_pointer(text_pointer(1)), blob_id_of_fragment(nodes_[1]));
}

TEST_F(LargeValues, CyclesAndWrongLengthsAreRefused) {
  add(1, 3, "ab");
  add_interior(2, {{2, 1}, {4, 2}});
  add_interior(3, {{3, 1}});
  EXPECT_THROW(read(text_pointer(2)), InputError);
  EXPECT_THROW(read(text_pointer(3)), InputError);
  add_interior(4, {{2, 1}, {4, 1}});
  add_interior(5, {{4, 4}});
  EXPECT_THROW(read(text_pointer(5)), InputError);
}

}  // namespace
}  // namespace trnkit
