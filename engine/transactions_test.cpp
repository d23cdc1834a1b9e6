#include "engine/transactions.hpp"

#include <gmock/gmock.h>

#include "base/shared_files.hpp"
#include "engine/scripted_database_test.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;

// A transaction of two minutes that spans two log backups, and a short one inside it.
struct LongAndShort : ScriptedDatabase {
  LongAndShort() {
    db.create_table({.name = "sales.u",
                     .columns = {{"id", "int"}, {"n", "int"}},
                     .key = {"id"},
                     .indexes = {{"by_n", {"n"}}}});
    db.create_user("ana");
    db.full_backup();
    testdata::Transaction open = db.begin({.name = "import", .login = "ana"});
    const testdata::RowId kept = open.insert("sales.u", {1, 1});
    const testdata::RowId gone = open.insert("sales.u", {2, 2});
    logs.push_back(db.log_backup().paths[0]);
    db.advance_clock(120);
    short_one = commit_a_row();
    open.set("sales.u", kept, "n", 3);
    open.remove("sales.u", gone);
    const size_t savepoint = open.savepoint();
    open.insert("sales.u", {4, 4});
    open.roll_back_to(savepoint);
    add_row(open);
    long_one = open.commit();
    testdata::Transaction failed = db.begin();
    add_row(failed);
    failed.roll_back();
    logs.push_back(db.log_backup().paths[0]);
  }

  std::vector<std::string> logs;
  testdata::Outcome short_one;
  testdata::Outcome long_one;
};

std::vector<TransactionSummary> user_transactions(Source& source, CommitRange range = {},
                                                  const std::vector<std::string>& tables = {}) {
  std::vector<TransactionSummary> found;
  list_transactions(source, range, tables, [&](TransactionSummary& transaction) {
    if (transaction.changes.rows() != 0) {
      found.push_back(transaction);
    }
  });
  return found;
}

TEST(Transactions, WithABaseAreCountedByTableAndHaveTheirLogin) {
  LongAndShort script;
  const auto source = script.open();
  const auto found = user_transactions(*source, {.from = script.long_one.lsn});
  ASSERT_EQ(found.size(), 1);
  const TransactionSummary& import = found[0];
  EXPECT_EQ(import.commit.transaction, script.long_one.transaction);
  EXPECT_EQ(import.commit.begin_lsn, script.long_one.begin_lsn);
  EXPECT_EQ(import.commit.time, script.long_one.time);
  EXPECT_EQ(import.name, "import");
  EXPECT_NEAR(*import.seconds(), 120, 0.1);
  EXPECT_EQ(LoginNames(*source).name_of(import.login_sid), "ana");
  EXPECT_FALSE(import.estimated);
  ASSERT_EQ(import.tables.size(), 2);
  EXPECT_EQ(import.tables[0].table, "u");
  EXPECT_THAT(import.tables[0].changes.counts, ElementsAre(2, 1, 1, 0, 0));
  EXPECT_THAT(import.tables[1].changes.counts, ElementsAre(1, 0, 0, 0, 0));
  EXPECT_EQ(user_transactions(*source, {}, {"sales.u"}).size(), 1);
}

TEST(Transactions, WithoutABaseAreEstimatedLeavingOutIndexesAndRollbacks) {
  LongAndShort script;
  const auto source = script.open({.paths = script.logs});
  const auto found = user_transactions(*source);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].commit.lsn, script.short_one.lsn);
  EXPECT_TRUE(found[1].estimated);
  EXPECT_THAT(found[1].changes.counts, ElementsAre(3, 1, 1, 0, 0));
  EXPECT_THROW(user_transactions(*source, {}, {"sales.u"}), InputError);
}

TEST(Transactions, InARealLogFileAreCountedFromItsStartAndNotFromTheDataFile) {
  const auto folder = corpus_case("halloween");
  if (!folder) {
    GTEST_SKIP() << kNoSharedFiles;
  }
  ScriptedDatabase script;
  const auto found = user_transactions(*script.open({.paths = {*folder}}), {}, {"Products"});
  const auto update = std::ranges::find(found, TransactionId{0x7aa},
                                        [](const auto& each) { return each.commit.transaction; });
  ASSERT_NE(update, found.end());
  EXPECT_THAT(update->changes.counts, ElementsAre(23, 0, 23, 0, 0));
}

TEST(Transactions, OneThatBeganBeforeTheLogHasNoDuration) {
  LongAndShort script;
  const auto found = user_transactions(*script.open({.paths = {script.logs[1]}}));
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[1].commit.begin_lsn, script.long_one.begin_lsn);
  EXPECT_EQ(found[1].seconds(), std::nullopt);
}

TEST(Transactions, SidsPrintAsWindowsOrSqlServerPrintsThem) {
  EXPECT_EQ(sid_text(from_hex("01020000000000052000000020020000")), "S-1-5-32-544");
  EXPECT_EQ(sid_text(from_hex("01ff00")), "0x01FF00");
}

}  // namespace
}  // namespace trnkit
