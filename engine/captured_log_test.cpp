// Records that real servers wrote under CDC and ADR, run through the whole decoder. They come with
// no base, so each is pointed at an empty page of a generated table with the same layout.
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "engine/lines_test.hpp"
#include "engine/scripted_database_test.hpp"
#include "logparse/changes/replayer.hpp"
#include "logparse/rows/test_support.hpp"
#include "lsn/point.hpp"

namespace trnkit {
namespace {

class BytesInMemory : public ByteSource {
 public:
  explicit BytesInMemory(std::vector<u8> bytes) : bytes_(std::move(bytes)) {}
  void read(u64 offset, MutableBytes out) const override {
    put(out, 0, ByteView(bytes_).sub(offset, out.size()));
  }

 private:
  std::vector<u8> bytes_;
};

// A block that holds the record in its own slot, and fillers before it.
LogSegment segment_with(Lsn lsn, ByteView bytes) {
  constexpr size_t kSize = 4096;
  std::vector<u8> block(kSize);
  size_t used = log_block::kHeaderSizeWithUtc + record::kHeaderSize * (lsn.slot - 1);
  put(block, used, bytes);
  used += bytes.size() + 2 * lsn.slot;
  for (u16 slot = 1; slot <= lsn.slot; ++slot) {
    put(block, Field<u16>{used - 2 * slot},
        log_block::kHeaderSizeWithUtc + record::kHeaderSize * (slot - 1));
  }
  put(block, log_block::kRecordCount, lsn.slot);
  put(block, log_block::kUsedLength, used);
  put(block, log_block::kSize, kSize);
  put(block, log_block::kFirstLsn, Lsn{lsn.vlf, lsn.block, 1});
  log_block::seal(block, 0x40);
  return {
      "capture",      std::make_shared<BytesInMemory>(block), kSize, lsn.vlf, lsn.block, 0x40, lsn,
      lsn.successor()};
}

// As change_line spells it.
std::string captured_image(const std::string& json) {
  std::string line;
  for (const nlohmann::json& value : nlohmann::json::parse(json)) {
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (text.starts_with("2026-")) {
      text[10] = 'T';
    }
    line += (line.empty() ? "" : ",") + (text == "deadbeef" ? "0xDEADBEEF" : text);
  }
  return line;
}

class CapturedLog : public testing::Test, public ScriptedDatabase {
 protected:
  struct Place {
    std::string table;
    PageId page;
    AllocationUnitId unit;
    RowsetId rowset;
    Lsn lsn;
  };

  void SetUp() override {
    if (!shared_file("captures")) {
      GTEST_SKIP() << kNoSharedFiles;
    }
  }

  // By the page number in the captures.
  void make_tables(const std::map<u32, testdata::TableDef>& tables) {
    for (const auto& [page, table] : tables) {
      db.create_table(table);
      testdata::Row row(table.columns.size());
      row[0] = 1000;
      testdata::Transaction transaction = db.begin();
      const testdata::RowId id = transaction.insert(table.name, row);
      if (table.key.empty()) {
        transaction.remove(table.name, id);
      }
      transaction.commit();
    }
    db.full_backup();
    source_ = open();
    chain_ = source_->inventory().chain_for_snapshot({});
    for (const auto& [page, table] : tables) {
      ReplayRequest request{
          chain_, {.tables = {table.name}}, source_->services(), chain_.log.end, chain_.log.end};
      Replayer replayer(request);
      replayer.next_commit();
      Database& database = replayer.database();
      const RowsetId rowset = database.catalog.committed_tables()[0]->rowsets[0].id;
      const PageId id = database.pages_of(rowset)[0];
      ShadowPage scratch;
      places_[page] = {table.name, id, database.catalog.in_row_unit(rowset)->id, rowset,
                       database.pages.read(id, scratch).lsn()};
    }
  }

  void append(Lsn lsn, ByteView bytes) {
    chain_.log.segments.push_back(segment_with(lsn, bytes));
    chain_.log.end = lsn.successor();
  }

  // BEGIN_XACT records were not published, and the slot before a first record is theirs.
  void add(Lsn lsn, std::vector<u8> bytes, std::optional<u16> slot) {
    const Record captured{lsn, bytes};
    if (begun_.insert(captured.transaction()).second) {
      std::vector<u8> begin(record::begin_xact::kSize);
      put(begin, record::kFixedLength, begin.size());
      put(begin, record::kTransaction, captured.transaction());
      put(begin, record::kOperation, Operation::begin_xact);
      append({lsn.vlf, lsn.block, static_cast<u16>(lsn.slot - 1)}, begin);
    }
    if (changes_page(captured.operation())) {
      Place& place = places_.at(captured.page().page);
      put(bytes, record::kSlot, slot.value_or(captured.slot()));
      put(bytes, record::kPage, place.page);
      put(bytes, record::kUnitTop, top_part(place.unit));
      put(bytes, record::kUnitMiddle, middle_part(place.unit));
      put(bytes, record::row::kRowset, place.rowset);
      put(bytes, record::kPreviousPageLsn, std::exchange(place.lsn, lsn));
    }
    append(lsn, bytes);
  }

  // Columns: lsn, operation, transaction, record, slot_before, slot_after, change, before, after.
  void expect_captured_changes(const std::string& file, std::optional<u16> slot) {
    TextLines expected;
    for (const std::vector<std::string>& line : shared_table("captures/" + file)) {
      const std::string bytes = from_hex(line[3]);
      add(std::get<Lsn>(parse_point(line[0])), {bytes.begin(), bytes.end()}, slot);
      if (line[6].empty() || line[6].starts_with("none")) {
        continue;
      }
      const std::string table = places_.at(ByteView(bytes)[record::kPage].page).table + " ";
      expected.push_back(table + (line[7].empty() ? "+" + captured_image(line[8])
                                  : line[8].empty()
                                      ? "-" + captured_image(line[7])
                                      : captured_image(line[7]) + ">" + captured_image(line[8])));
    }
    ASSERT_FALSE(expected.empty());
    EXPECT_EQ(change_lines(ChangeStream(chain_, {}, {}, source_->services())), expected);
  }

  void make_adr_table() {
    make_tables({{392,
                  {.name = "adr",
                   .columns = {{"id", "int"}, {"a", "int"}, {"b", "varchar(20)"}},
                   .key = {"id"}}}});
  }

  std::unique_ptr<Source> source_;
  Chain chain_;
  std::map<u32, Place> places_;
  std::set<TransactionId> begun_;
};

TEST_F(CapturedLog, TablesUnderCdcGiveTheStatementsValues) {
  std::vector<testdata::ColumnDef> columns{{"id", "int"}, {"a", "int"}, {"b", "varchar(50)"}};
  const testdata::TableDef heap{.name = "heap", .columns = columns};
  columns.insert(columns.end(), {{"c", "nvarchar(100)"},
                                 {"d", "datetime2(3)"},
                                 {"e", "decimal(18,4)"},
                                 {"f", "varbinary(100)"}});
  make_tables({{656, {.name = "tree", .columns = columns, .key = {"id"}}}, {664, heap}});
  expect_captured_changes("cdc.tsv", std::nullopt);
}

TEST_F(CapturedLog, UnderAdrRevivingAGhostIsAnInsert) {
  make_adr_table();
  expect_captured_changes("adr-reinsert.tsv", 0);
}

TEST_F(CapturedLog, UnderAdrAnAbortedValueIsNeitherABeforeImageNorARow) {
  make_adr_table();
  expect_captured_changes("adr-rollback.tsv", 0);
  for (const u16 slot : {3, 7, 10, 11, 13}) {
    EXPECT_THAT(row_lines(Snapshot(chain_, {0x2a, 0x1e8, slot}, {}, source_->services())),
                testing::ElementsAre("adr +1000,NULL,NULL", "adr +2,20,b"))
        << slot;
  }
}

// Only headers were published. Columns: case, lsn, operation, flags, previous_lsn, survives.
TEST_F(CapturedLog, UnderAdrCompensationsDecideWhatSurvives) {
  std::map<std::string, Transaction> transactions;
  std::map<std::string, std::vector<Lsn>> survivors;
  for (const std::vector<std::string>& line : shared_table("captures/adr-traces.tsv")) {
    const Lsn lsn = std::get<Lsn>(parse_point(line[1]));
    if ((std::stoi(line[3], nullptr, 16) & record::kCompensation) != 0) {
      transactions[line[0]].roll_back_to(std::get<Lsn>(parse_point(line[4])));
    } else if (!line[5].empty()) {
      transactions[line[0]].hold({.lsn = lsn});
    }
    if (line[5] == "yes") {
      survivors[line[0]].push_back(lsn);
    }
  }
  ASSERT_EQ(transactions.size(), 4);
  for (const auto& [name, transaction] : transactions) {
    EXPECT_TRUE(std::ranges::equal(transaction.held, survivors[name], {}, &Held::lsn)) << name;
  }
}

}  // namespace
}  // namespace trnkit
