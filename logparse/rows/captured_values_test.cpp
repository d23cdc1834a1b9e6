// Bytes that others captured from real servers, with what those servers showed.
#include <random>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "format/row.hpp"
#include "logparse/rows/compressed_value.hpp"
#include "logparse/rows/large_value.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

struct TypeVector {
  std::string type;
  bool compressed;
  std::string bytes;
  std::string expected;

  bool is_structure() const { return type.contains(':') || type.contains('-'); }
};

class Captured : public testing::Test {
 protected:
  void SetUp() override {
    for (const std::vector<std::string>& row : shared_table("formats/type-vectors.tsv")) {
      vectors_.push_back(
          {row[0], row[1] == "compressed", from_hex(row[2]),
           absl::StrReplaceAll(row[3],
                               {{"\\\\", "\\"}, {"\\t", "\t"}, {"\\r", "\r"}, {"\\n", "\n"}})});
    }
    if (vectors_.empty()) {
      GTEST_SKIP() << kNoSharedFiles;
    }
  }

  std::string structure(const std::string& start, size_t skip = 0) const {
    for (const TypeVector& vector : vectors_) {
      if (vector.type.starts_with(start) && skip-- == 0) {
        return vector.bytes;
      }
    }
    throw Error("no vector starts with {}", start);
  }

  std::vector<TypeVector> vectors_;
};

std::string text_of_vector(const TypeVector& vector) {
  const ColumnType type = type_named(vector.type);
  std::vector<u8> scratch(64 + 4 * vector.bytes.size());
  u8* free = scratch.data();
  return to_text(type, vector.compressed
                           ? decompress_value(type, fixed_width(type), vector.bytes, free)
                           : ByteView(vector.bytes));
}

// The text of each column of a record, with runs of blanks at the end counted.
std::string texts_of(const std::vector<StoredColumn>& columns, ByteView record) {
  const RowLayout layout(columns, columns.size(), columns[0].sparse_id != 0);
  RowDecoder decoder;
  std::vector<std::string> texts;
  for (const Cell& cell : decoder.decode(layout, {record})) {
    const std::string text =
        cell.state == CellState::null ? "NULL" : to_text(columns[texts.size()].type, cell.bytes);
    const size_t end = text.find_last_not_of(' ') + 1;
    texts.push_back(
        end == text.size() ? text : fmt::format("{}+{}", text.substr(0, end), text.size() - end));
  }
  return absl::StrJoin(texts, "|");
}

std::string compressed_texts(const std::vector<std::string>& types, ByteView record) {
  std::vector<StoredColumn> columns;
  for (const std::string& type : types) {
    const auto number = static_cast<u16>(columns.size() + 1);
    columns.push_back({type_named(type), static_cast<i16>(-number), number});
  }
  return texts_of(columns, record);
}

TEST_F(Captured, EveryValueReadsAsTheServerShowedIt) {
  size_t checked = 0;
  for (const TypeVector& vector : vectors_) {
    if (!vector.is_structure()) {
      std::string expected = vector.expected;
      if (expected.size() > 18 && expected[4] == '-' && expected[10] == ' ') {
        expected[10] = 'T';
        std::erase(expected, ' ');
      }
      EXPECT_EQ(text_of_vector(vector), expected) << vector.type << " " << to_hex(vector.bytes);
      ++checked;
    }
  }
  EXPECT_GT(checked, 260U);
}

TEST_F(Captured, DamagedValuesAreRefusedOrReadButNeverCrash) {
  std::mt19937 random(1);
  size_t refused = 0;
  for (const TypeVector& vector : vectors_) {
    for (int round = 0; round < 40 && !vector.is_structure() && !vector.bytes.empty(); ++round) {
      TypeVector damaged = vector;
      damaged.bytes[random() % damaged.bytes.size()] = static_cast<char>(random());
      damaged.bytes.resize(round % 4 == 0 ? random() % damaged.bytes.size() : damaged.bytes.size());
      try {
        text_of_vector(damaged);
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 1000U);
}

// The tests of this file read each of these by name.
TEST_F(Captured, NoStructureIsLeftOut) {
  EXPECT_EQ(std::ranges::count_if(vectors_, &TypeVector::is_structure), 15);
}

TEST_F(Captured, PlainRecordsGiveTheirValues) {
  EXPECT_EQ(texts_of({{type_named("int"), 4, 1},
                      {type_named("bigint"), 8, 2},
                      {type_named("char(10)"), 16, 3}},
                     structure("record:int,bigint,char")),
            "123|66665555444|Test Col 3");
  EXPECT_EQ(texts_of({{type_named("char(5)"), 4, 1}, {type_named("decimal(38,2)"), -1, 2}},
                     structure("record:char(5),vardecimal")),
            "aaaaa|1.00");
  const std::string stub = structure("record:forwarding-stub");
  EXPECT_EQ(record_kind(stub), RecordKind::stub);
  EXPECT_EQ(ByteView(stub)[plain_row::kStubTarget], (Rid{{1, 481}, 0}));
}

TEST_F(Captured, ASparseVectorGivesItsValues) {
  const std::string vector = structure("sparse-vector");
  const std::string record = from_hex("200004000100") +
                             bytes_of_value<u16>(plain_row::kComplex + 8 + vector.size()) + vector;
  const ColumnType type = type_named("int");
  EXPECT_EQ(texts_of({{type, 0, 0, 0, 3}, {type, 0, 0, 0, 4}, {type, 0, 0, 0, 6}}, record),
            "3|NULL|1234");
}

TEST_F(Captured, PointersLeadToTheirFragments) {
  const std::string fragment = from_hex("08004e1f00000000000000000300") + std::string(8000, 'x');
  for (const auto& [name, place] : {std::pair{"lob:row-overflow", Rid{{1, 845}, 0}},
                                    {"lob:inline-root", {{1, 856}, 0}},
                                    {"lob:text-pointer", {{1, 8976}, 1}}}) {
    Rid asked;
    Buffer value;
    const auto source = [&](Rid rid) {
      asked = rid;
      return ByteView(fragment);
    };
    EXPECT_TRUE(read_large_value(structure(name), source, value));
    EXPECT_EQ(asked, place) << name;
    EXPECT_EQ(value.size(), 8000) << name;
  }
}

TEST_F(Captured, RowCompressedRecordsGiveTheirValues) {
  EXPECT_EQ(
      compressed_texts({"int", "varchar(50)", "char(2000)"}, structure("record:int,varchar,char")),
      "101|This is row 1|Row 1+1995");
  EXPECT_EQ(compressed_texts({"int", "int", "varchar(9)"}, structure("record:int,int,varchar")),
            "1|1|val1");
  EXPECT_EQ(compressed_texts({"datetime"}, structure("record:datetime")), "NULL");
  EXPECT_EQ(compressed_texts({"int", "int", "int", "varchar(9)", "varchar(999)", "bit", "bit",
                              "char(1000)", "char(1000)", "char(1000)"},
                             structure("record:int,int,int")),
            "0|2147483647|NULL|aaa|" + std::string(1000, 'b') + "|0|1|NULL|" +
                std::string(1000, 'c') + "|dddddddddd+990");
}

TEST_F(Captured, AnchorsSupplyPrefixes) {
  const std::string anchor = structure("record:anchor");
  const std::string block = from_hex("020000") + bytes_of_value<u16>(5 + anchor.size()) + anchor;
  const auto expanded = [&](size_t number) {
    Buffer record;
    expand_record(block, structure("record:bigint,varchar", number), record);
    return compressed_texts({"bigint", "varchar(50)", "bigint", "rowversion"}, record.view());
  };
  EXPECT_EQ(expanded(0), "6538|Silva Carolina Carolina Silva|38|0x00000000000113C0");
  EXPECT_EQ(expanded(1), "6539|Silva Marcos Marcos Silva|39|0x00000000000113C1");
}

TEST_F(Captured, TheLastEntryOfARealDictionaryIsFound) {
  const std::string block = structure("page-compression-info");
  Buffer record;
  expand_record(block, from_hex("0102c070"), record);  // the second column has no anchor
  EXPECT_EQ(record.view().from(3), ByteView(block).from(block.size() - 4));
  EXPECT_THROW(expand_record(block, from_hex("0102c071"), record), InputError);
}

TEST_F(Captured, PageCompressedRecordsExpand) {
  std::vector<std::string> texts;
  for (const std::vector<std::string>& row : shared_table("captures/compressed-rows.tsv")) {
    const std::string stored = from_hex(row[1]);
    Buffer record;
    expand_record(from_hex(row[0].empty() ? "00" : row[0]), stored, record);
    EXPECT_EQ(uses_page_dictionary(stored), !row[0].empty());
    if (row[0].empty()) {
      EXPECT_EQ(to_hex(record.view()), row[1].substr(0, 2 * record_length(stored, 0)));
      continue;
    }
    EXPECT_EQ(to_hex(record.view()), row[3]);
    const std::vector<std::string> types{"int", "varchar(20)", "int", "nvarchar(20)", "char(10)"};
    EXPECT_THROW(compressed_texts(types, stored), InputError);
    texts.push_back(compressed_texts(types, record.view()));
  }
  EXPECT_EQ(absl::StrJoin(texts, ";"), "1|bravo|100000|日本|yy+8;2|charlie|200000|zebra|+10");
}

}  // namespace
}  // namespace trnkit
