#include <gmock/gmock.h>

#include "base/error.hpp"
#include "logparse/catalog/physical_columns.hpp"
#include "logparse/catalog/selection.hpp"
#include "logparse/catalog/table_builder.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;

std::vector<std::string> selected_by(const std::vector<std::string>& included,
                                     const std::vector<std::string>& excluded = {}) {
  const std::vector<Table> tables{
      {{}, "dbo", "Order Details"}, {{}, "dbo", "t"},  {{}, "dbo", "T2"}, {{}, "dbo", "t2"},
      {{}, "sales", "Städte"},      {{}, "sales", "t"}};
  std::vector<const Table*> all;
  std::ranges::transform(tables, std::back_inserter(all),
                         [](const Table& table) { return &table; });
  Selection selection(included, excluded, {});
  selection.settle_spelling(all);
  std::vector<std::string> names;
  for (const Table& table : tables) {
    if (selection.selects(table, false)) {
      names.push_back(table.qualified_name());
    }
  }
  selection.require_matches();
  return names;
}

TEST(Selection, IgnoresCaseAndBrackets) {
  EXPECT_THAT(selected_by({"SALES.STÄDTE"}), ElementsAre("sales.Städte"));
  EXPECT_THAT(selected_by({"[dbo].[order details]"}), ElementsAre("dbo.Order Details"));
  EXPECT_THAT(selected_by({"order details"}), ElementsAre("dbo.Order Details"));
}

TEST(Selection, ExactCaseDecidesBetweenTwins) {
  EXPECT_THAT(selected_by({"dbo.T2"}), ElementsAre("dbo.T2"));
  EXPECT_THROW(selected_by({"DBO.t2"}), UsageError);
  EXPECT_THROW(selected_by({"t"}), UsageError);
}

TEST(Selection, TakesWildcardsAndExclusions) {
  EXPECT_THAT(selected_by({"*.t*"}, {"dbo.*2"}), ElementsAre("dbo.t", "sales.t"));
}

TEST(Selection, ANameThatMatchesNothingIsWrongUsage) {
  EXPECT_THROW(selected_by({"dbo.t", "dbo.typo"}), UsageError);
}

// Catalog rows that a real server logged: case, operation, table, offset, old, new.
class CapturedCatalog : public testing::Test {
 protected:
  void SetUp() override {
    if (captured_.empty()) {
      GTEST_SKIP() << kNoSharedFiles;
    }
  }
  std::string whole_row(size_t line) const {
    return from_hex(captured_[line][captured_[line][1] == "insert" ? 5 : 4]);
  }
  void modify(std::string& row, size_t line) {
    rows_.erase(sys::rowsets::kObject, row);
    const std::string old = from_hex(captured_[line][4]);
    ASSERT_EQ(row.substr(std::stoi(captured_[line][3]), old.size()), old);
    row.replace(std::stoi(captured_[line][3]), old.size(), from_hex(captured_[line][5]));
    rows_.insert(sys::rowsets::kObject, row);
  }
  std::vector<u64> active(i32 table = 901578250) const {
    std::vector<u64> ids;
    for (const ByteView row : active_rowsets(rows_, ObjectId{table})) {
      ids.push_back(static_cast<u64>(row[sys::rowsets::kId]));
    }
    return ids;
  }

  std::vector<std::vector<std::string>> captured_ = shared_table("captures/catalog-changes.tsv");
  SystemRows rows_;
};

TEST_F(CapturedCatalog, AnOfflineRebuildCountsOnceItIsFinished) {
  std::string rowset = whole_row(0);
  rows_.insert(sys::rowsets::kObject, rowset);
  EXPECT_THAT(active(), ElementsAre());
  modify(rowset, 1);
  EXPECT_THAT(active(), ElementsAre(0x100000000850000));
}

TEST_F(CapturedCatalog, AnOnlineRebuildsHelpersNeverCount) {
  for (const size_t line : {2, 3, 4, 6}) {
    rows_.insert(sys::rowsets::kObject, whole_row(line));
  }
  EXPECT_THAT(active(), ElementsAre(0x100000000870000));
  rows_.erase(sys::rowsets::kObject, whole_row(6));
  std::string target = whole_row(2);
  modify(target, 7);
  EXPECT_THAT(active(), ElementsAre(0x100000000880000));
}

TEST_F(CapturedCatalog, ASwitchGivesTheRowsetToAnotherTable) {
  const std::array owners{1349579846, 1317579732, 1317579732, 1397580017};
  for (size_t line = 8; line < 12; ++line) {
    std::string rowset = whole_row(6);
    const std::string old = from_hex(captured_[line][4]);
    rowset.replace(sys::rowsets::kTable.offset, old.size(), old);
    rows_.clear();
    modify(rowset, line);
    EXPECT_THAT(active(owners[line - 8]), ElementsAre(0x100000000870000));
  }
}

TEST_F(CapturedCatalog, ACompressedColumnIsPlacedByItsDescriptor) {
  const std::string column = whole_row(12);
  rows_.insert(sys::rscols::kObject, column);
  const auto found = physical_columns(rows_, ByteView(column)[sys::rscols::kRowset]);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].offset, -4);
  EXPECT_EQ(found[0].null_bit, 4);
}

}  // namespace
}  // namespace trnkit
