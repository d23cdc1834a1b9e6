// One small script for each rule of the decoder. The property test mixes them at random.
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/shared_files.hpp"
#include "engine/lines_test.hpp"
#include "engine/scripted_database_test.hpp"
#include "engine/verify.hpp"
#include "testdata/workloads.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Starts with t = {1,a; 2,b} in a full backup.
class Decoding : public testing::Test, public ScriptedDatabase {
 protected:
  Decoding() {
    db.create_table(
        {.name = "dbo.doc", .columns = {{"id", "int"}, {"body", "text"}}, .key = {"id"}});
    commit([](auto& tx) {
      tx.insert("dbo.t", {1, "a"});
      tx.insert("dbo.t", {2, "b"});
    });
    full_ = db.full_backup();
  }

  template <class Script>
  testdata::Outcome commit(Script script) {
    testdata::Transaction transaction = db.begin();
    script(transaction);
    return transaction.commit();
  }
  TextLines changes(DecodeOptions options = {}, CommitRange range = {}) {
    db.log_backup();
    return change_lines(open()->changes(range, std::move(options)));
  }
  TextLines rows(DecodeOptions options = {}) {
    db.log_backup();
    return row_lines(open()->snapshot({}, std::move(options)));
  }

  testdata::BackupFiles full_;
};

TEST_F(Decoding, TransactionsComeInCommitOrder) {
  testdata::Transaction early = db.begin();
  early.set("dbo.t", 0, "v", "early");
  commit([](auto& tx) { tx.remove("dbo.t", 1); });
  early.commit();
  EXPECT_THAT(changes(), ElementsAre("t -2,b", "t 1,a>1,early"));
}

TEST_F(Decoding, RollbackToSavepointDropsOnlyLaterChanges) {
  commit([](auto& tx) {
    tx.set("dbo.t", 0, "v", "kept");
    const size_t savepoint = tx.savepoint("s");
    tx.remove("dbo.t", 1);
    tx.add_column("dbo.t", {"n", "int"});
    tx.insert("dbo.t", {3, "c", 3});
    tx.roll_back_to(savepoint);
    tx.insert("dbo.t", {4, "d"});
  });
  EXPECT_THAT(changes(), ElementsAre("t 1,a>1,kept", "t +4,d"));
}

TEST_F(Decoding, RowsLeaveOutOpenWorkThatSplitsHaveMoved) {
  testdata::Transaction pending = db.begin();
  pending.set("dbo.t", 0, "v", "open");
  pending.remove("dbo.t", 1);
  pending.insert("dbo.t", {3, "open"});
  for (int id = -1; id > -40; --id) {
    commit([&](auto& tx) { tx.insert("dbo.t", {id, std::string(800, 'x')}); });
  }
  const TextLines found = rows();
  ASSERT_EQ(found.size(), 41);
  EXPECT_THAT(TextLines(found.end() - 2, found.end()), ElementsAre("t +1,a", "t +2,b"));
}

TEST_F(Decoding, RowsLeaveOutAnOpenTruncateAndDrop) {
  testdata::Transaction pending = db.begin();
  pending.truncate("dbo.t");
  pending.insert("dbo.t", {9, "open"});
  EXPECT_THAT(rows(), ElementsAre("t +1,a", "t +2,b"));
  pending.drop_table("dbo.t");
  EXPECT_THAT(rows(), ElementsAre("t +1,a", "t +2,b"));
}

TEST_F(Decoding, ATransactionAcrossABaseComesOnceAndWhole) {
  testdata::Transaction across = db.begin();
  across.set("dbo.t", 0, "v", "first");
  const testdata::BackupFiles later = db.full_backup();
  across.set("dbo.t", 0, "v", "second");
  across.commit();
  const testdata::BackupFiles log = db.log_backup();
  const auto source = open({.paths = {later.paths[0], log.paths[0]}});
  EXPECT_THAT(change_lines(source->changes({}, {})),
              ElementsAre("t 1,a>1,first", "t 1,first>1,second"));
}

TEST_F(Decoding, ARollbackDuringABackupOfOlderWorkLeavesRowsAndTablesKnown) {
  testdata::Transaction older = db.begin();
  older.set("dbo.t", 0, "v", "never committed");
  older.rename_table("dbo.t", "dbo.gone");
  db.start_backup();
  older.roll_back();
  commit([](auto& tx) { tx.set("dbo.t", 1, "v", "during"); });
  db.continue_backup(1);
  const Lsn end = db.finish_backup().last_lsn;
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "after"); });
  EXPECT_THAT(changes({}, {end}), ElementsAre("t 1,a>1,after"));
  EXPECT_THAT(rows(), ElementsAre("t +1,after", "t +2,during"));
}

TEST_F(Decoding, ATruncateThatIsOpenOrRolledBackDuringABackupLeavesTheRows) {
  testdata::Transaction older = db.begin();
  older.truncate("dbo.t");
  db.full_backup();
  EXPECT_THAT(rows(), ElementsAre("t +1,a", "t +2,b"));
  db.start_backup();
  db.continue_backup(1);
  older.roll_back();
  db.finish_backup();
  EXPECT_THAT(rows(), ElementsAre("t +1,a", "t +2,b"));
}

TEST_F(Decoding, AHeapRowThatMovesAsItsLargeValueIsReplacedKeepsItsBeforeImage) {
  db.create_table({.name = "dbo.h", .columns = {{"body", "varchar(max)"}}});
  const std::string off_row(9000, 'o');
  const std::string in_row(5000, 'i');
  commit([&](auto& tx) {
    tx.insert("dbo.h", {off_row});
    tx.insert("dbo.h", {in_row});
  });
  const Lsn from = commit([&](auto& tx) { tx.set("dbo.h", 0, "body", in_row); }).lsn;
  EXPECT_THAT(changes({}, {from}), ElementsAre("h " + off_row + ">" + in_row));
}

TEST_F(Decoding, ARenameComesBeforeTheTableThatTakesItsName) {
  commit([](auto& tx) {
    tx.rename_table("dbo.t", "dbo.old");
    tx.create_table({.name = "dbo.t", .columns = {{"id", "int"}}});
    tx.insert("dbo.t", {1});
    tx.drop_table("dbo.old");
  });
  EXPECT_THAT(changes(), ElementsAre("old alter", "t create", "t +1", "old drop"));
}

TEST(AcceleratedRecovery, ARowThatIsRolledBackInTwoStepsIsTheCommittedOne) {
  ScriptedDatabase server({.accelerated_recovery = true});
  server.db.full_backup();
  testdata::Transaction load = server.db.begin();
  load.insert("dbo.t", {1, "committed"});
  load.commit();
  testdata::Transaction aborted = server.db.begin({.leaves_rows = true});
  aborted.set("dbo.t", 0, "v", "first");
  const size_t savepoint = aborted.savepoint();
  aborted.set("dbo.t", 0, "v", "second");
  aborted.roll_back_to(savepoint);
  aborted.roll_back();
  server.db.log_backup();
  EXPECT_THAT(row_lines(server.open()->snapshot({}, {})), ElementsAre("t +1,committed"));
}

TEST(AcceleratedRecovery, ARollbackWithCompensationsHidesNoRowThatLooksTheSame) {
  ScriptedDatabase server({.accelerated_recovery = true});
  server.db.full_backup();
  testdata::Transaction transaction = server.db.begin();
  server.db.create_table({.name = "dbo.h", .columns = {{"id", "int"}}});
  transaction.insert("dbo.h", {7});
  const size_t savepoint = transaction.savepoint();
  transaction.insert("dbo.h", {7});
  transaction.roll_back_to(savepoint);
  transaction.commit();
  server.db.log_backup();
  EXPECT_THAT(row_lines(server.open()->snapshot({}, {})), ElementsAre("h +7"));
}

TEST_F(Decoding, StorageThatCannotBeReadStopsOnlyThoseWhoWantItsTable) {
  const testdata::ColumnDef id{"id", "int"};
  const testdata::ColumnDef file{.name = "f", .type = "varbinary(max)", .filestream = true};
  const std::vector<std::pair<testdata::TableDef, std::string>> tables{
      {{.name = "dbo.cs", .columns = {id}, .columnstore = true}, "columnstore"},
      {{.name = "dbo.mem", .columns = {id}, .memory_optimized = true}, "memory-optimized"},
      {{.name = "dbo.fs", .columns = {id, file}}, "FILESTREAM"}};
  for (const auto& [table, reason] : tables) {
    db.create_table(table);
  }
  const Lsn later = commit([](auto& tx) { tx.remove("dbo.t", 0); }).begin_lsn;
  for (const auto& [table, reason] : tables) {
    const DecodeOptions only{.tables = {table.name}};
    const auto names_it = ThrowsMessage<InputError>(testing::AllOf(
        HasSubstr(table.name + " at 0000"), HasSubstr(reason), HasSubstr("--exclude-table")));
    EXPECT_THAT([&] { changes(only); }, names_it);
    EXPECT_THAT([&] { changes(only, {later}); }, names_it);
    EXPECT_THAT([&] { rows(only); }, names_it);
  }
  EXPECT_THAT(changes({.excluded_tables = {"cs", "mem", "fs"}}), ElementsAre("t -1,a"));
}

TEST_F(Decoding, MaskedAndEncryptedColumnsAreMarkedAndReadAsStored) {
  db.create_table({.name = "dbo.secret",
                   .columns = {{.name = "m", .type = "varchar(9)", .masked = true},
                               {.name = "e", .type = "varbinary(99)", .encrypted = true}}});
  commit([](auto& tx) { tx.insert("dbo.secret", {"clear", "\x01\xfe"}); });
  EXPECT_THAT(changes(), ElementsAre("secret create", "secret +clear,0x01FE"));
  const auto source = open();
  const Snapshot snapshot = source->snapshot({}, {.tables = {"secret"}});
  const std::vector<Column>& columns = snapshot.tables().at(0)->columns;
  EXPECT_TRUE(columns[0].masked && !columns[0].encrypted);
  EXPECT_TRUE(columns[1].encrypted && !columns[1].masked);
}

TEST_F(Decoding, ARewriteBesideAnAddedColumnIsNoChange) {
  commit([](auto& tx) {
    tx.add_column("dbo.t", {"n", "int"});
    tx.alter_column("dbo.t", "n", "bigint");
    tx.add_column("dbo.t", {"m", "int"});
  });
  EXPECT_THAT(changes(), ElementsAre("t alter"));
}

TEST_F(Decoding, ATruncateIsOneEventThoughAnEmptyPartitionIsFilledNext) {
  db.create_table({.name = "dbo.p", .columns = {{"id", "int"}}, .partition_boundaries = {100}});
  const Lsn from = commit([](auto& tx) { tx.insert("dbo.p", {1}); }).lsn.successor();
  commit([](auto& tx) {
    tx.truncate("dbo.p");
    tx.insert("dbo.p", {200});
  });
  EXPECT_THAT(changes({}, {from}), ElementsAre("p truncate", "p +200"));
}

TEST_F(Decoding, RowsThatASplitRangeMovesAreNoChanges) {
  db.create_table(
      {.name = "dbo.p", .columns = {{"id", "int"}}, .key = {"id"}, .partition_boundaries = {100}});
  const Lsn from = commit([](auto& tx) {
                     for (const int id : {1, 60, 200}) {
                       tx.insert("dbo.p", {id});
                     }
                   }).lsn.successor();
  commit([](auto& tx) { tx.split_partition("dbo.p", 50); });
  commit([](auto& tx) { tx.remove("dbo.p", 1); });
  EXPECT_THAT(changes({}, {from}), ElementsAre("p -60"));
  commit([](auto& tx) {
    tx.split_partition("dbo.p", 150);
    tx.insert("dbo.p", {7});
  });
  EXPECT_THAT([&] { changes(); }, ThrowsMessage<InputError>(HasSubstr("split or merged")));
  EXPECT_THAT(rows({.tables = {"p"}}), ElementsAre("p +1", "p +200", "p +7"));
}

TEST(PageCompression, ASplitIsRewoundFromThePageThatItsRowsWentTo) {
  ScriptedDatabase server({.splits_copy_block = true});
  testdata::Database& db = server.db;
  db.create_table({.name = "dbo.z",
                   .columns = {{"id", "int"}, {"v", "varchar(900)"}},
                   .key = {"id"},
                   .compression = testdata::RowCompression::page});
  const std::string value(700, 'x');
  testdata::Transaction load = db.begin();
  for (int id = 100; id < 110; ++id) {
    load.insert("dbo.z", {id, value});
  }
  load.commit();
  db.start_backup();
  testdata::Transaction across = db.begin();
  across.set("dbo.z", 9, "v", "changed");
  testdata::Transaction splitter = db.begin();
  for (int id = 0; id < 15; ++id) {
    splitter.insert("dbo.z", {id, value});
  }
  splitter.commit();
  db.continue_backup(1);
  db.finish_backup();
  across.commit();
  db.log_backup();
  EXPECT_THAT(change_lines(server.open()->changes({}, {})),
              ElementsAre("z 109," + value + ">109,changed"));
}

TEST_F(Decoding, ADesignersCopyArrivesUnderItsFinalName) {
  commit([](auto& tx) { tx.redesign("dbo.t", {"n", "int"}, 1); });
  const TextLines whole = changes();
  EXPECT_THAT(whole, testing::IsSupersetOf({"t drop", "t create", "t +1,NULL,a", "t +2,NULL,b"}));
  EXPECT_EQ(whole[0], "t drop");
  EXPECT_EQ(changes({.tables = {"dbo.t"}}), whole);
}

TEST_F(Decoding, ATableRenamedIntoTheSelectionHasWholeRows) {
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "unseen"); });
  commit([](auto& tx) { tx.rename_table("dbo.t", "dbo.u"); });
  commit([](auto& tx) { tx.set("dbo.u", 0, "v", "seen"); });
  EXPECT_THAT(changes({.tables = {"dbo.u"}}), ElementsAre("u alter", "u 1,unseen>1,seen"));
  EXPECT_THAT(changes({.tables = {"dbo.u"}, .self_contained = true}),
              ElementsAre("u create", "u +1,unseen", "u +2,b", "u 1,unseen>1,seen"));
}

TEST_F(Decoding, AValueChangedInPlaceIsAnUpdateOfItsRow) {
  const std::string body(20000, 'x');
  commit([&](auto& tx) { tx.insert("dbo.doc", {1, body}); });
  commit([](auto& tx) { tx.write_part("dbo.doc", 0, "body", 1, "yz"); });
  EXPECT_THAT(changes(),
              ElementsAre("doc +1," + body, "doc 1," + body + ">1,xyz" + body.substr(3)));
  EXPECT_THAT(changes({.lob_limit = 2}), ElementsAre("doc +1,xx...", "doc 1,xx...>1,xy..."));
  EXPECT_THAT(changes({.lob_limit = 0}), ElementsAre("doc +1,?", "doc 1,?>1,?"));
}

TEST_F(Decoding, AMinimallyLoggedLoadStopsOnlyThoseWhoWantItsTable) {
  db.create_table({.name = "dbo.bulk", .columns = {{"id", "int"}}});
  commit([](auto& tx) { tx.bulk_load("dbo.bulk", {{1}, {2}}, false); });
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  const auto names_it = ThrowsMessage<InputError>(
      testing::AllOf(HasSubstr("dbo.bulk at 0000"), HasSubstr("later full or differential")));
  EXPECT_THAT([&] { changes(); }, names_it);
  EXPECT_THAT([&] { rows(); }, names_it);
  EXPECT_THAT(changes({.excluded_tables = {"bulk"}}), ElementsAre("t -1,a"));
}

TEST_F(Decoding, ListingTablesWarnsOfAMinimallyLoggedLoadOnly) {
  for (const bool logged : {true, false}) {
    const std::string name = logged ? "dbo.logged" : "dbo.minimal";
    db.create_table({.name = name, .columns = {{"id", "int"}}});
    commit([&](auto& tx) { tx.bulk_load(name, {{1}, {2}}, logged); });
  }
  commit([](auto& tx) { tx.insert("dbo.doc", {1, "first"}); });
  db.log_backup();
  open()->snapshot({}, {.schemas_only = true});
  EXPECT_THAT(warnings, testing::MatchesRegex("table dbo.minimal at [0-9a-f:]*: [^:]*backup"));
}

TEST_F(Decoding, AliasTypesAreDecodedAndOpaqueOnesPassAsBytes) {
  db.create_table({.name = "dbo.o",
                   .columns = {{.name = "phone", .type = "varchar(9)", .alias = "Phone"},
                               {"document", "json"},
                               {"own", "clr"}}});
  commit([](auto& tx) { tx.insert("dbo.o", {"555", "abc", "123"}); });
  EXPECT_THAT(changes(), ElementsAre("o create", "o +555,0x616263,0x313233"));
  const auto source = open();
  EXPECT_EQ(source->snapshot({}, {.tables = {"o"}}).tables()[0]->columns[0].alias, "Phone");
}

TEST(BusyBase, APartitionThatIsEmptiedAndReusedDuringItStopsNothing) {
  const testdata::TempFolder folder;
  testdata::generate(folder.path(), {.name = "random", .changes = 1000, .server = {.seed = 104}});
  std::ifstream expected(folder.path() + "/expected.jsonl");
  const auto events = std::count(std::istreambuf_iterator<char>(expected), {}, '\n');
  Observer silent;
  Source source({.paths = {folder.path()}}, silent);
  EXPECT_GT(events, 0);
  EXPECT_EQ(std::ssize(change_lines(source.changes({}, {}))), events);
}

TEST_F(Decoding, ALogWhoseBaseIsLostGivesWhatItSpellsOut) {
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "z"); });
  commit([](auto& tx) { tx.remove("dbo.t", 1); });
  const testdata::BackupFiles log = db.log_backup();
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  db.log_backup();
  const auto source = open({.paths = {log.paths[0], db.full_backup().paths[0]}});
  EXPECT_THROW(change_lines(source->changes({full_.last_lsn}, {})), InputError);
  EXPECT_THAT(change_lines(source->changes({full_.last_lsn}, {.partial = true})),
              ElementsAre("t 1,?>1,?", "t -2,b"));
}

TEST_F(Decoding, ASavedStateOutlivesTheLogThatItRedid) {
  const testdata::TempFolder state;
  const SourceOptions options{.state_folder = state.path() + "/state"};
  testdata::Transaction across = db.begin();
  across.set("dbo.t", 1, "v", "open");
  Lsn position = full_.last_lsn;
  std::string previous = "a";
  for (const std::string value : {"one", "two", "three"}) {
    commit([&](auto& tx) { tx.set("dbo.t", 0, "v", value); });
    const testdata::BackupFiles log = db.log_backup();
    const auto source = open(options);
    ChangeStream stream = source->changes({position}, {});
    EXPECT_THAT(change_lines(stream), ElementsAre(fmt::format("t 1,{}>1,{}", previous, value)));
    source->save_state(stream);
    std::filesystem::remove(log.paths[0]);
    position = log.last_lsn;
    previous = value;
  }
  across.commit();
  db.log_backup();
  EXPECT_THROW(change_lines(open()->changes({position}, {})), InputError);
  EXPECT_THAT(change_lines(open(options)->changes({position}, {})), ElementsAre("t 2,b>2,open"));
  EXPECT_EQ(std::filesystem::status(options.state_folder).permissions(),
            std::filesystem::perms::owner_all);
}

TEST_F(Decoding, ASavedStateIsNotUsedForATableThatItPassedOver) {
  const testdata::TempFolder state;
  const SourceOptions options{.state_folder = state.path()};
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "unseen"); });
  const Lsn position = db.log_backup().last_lsn;
  {
    const auto source = open(options);
    ChangeStream stream = source->changes({}, {.tables = {"doc"}});
    change_lines(stream);
    source->save_state(stream);
    EXPECT_THAT([&] { open(options); }, ThrowsMessage<Error>(HasSubstr("in use by another run")));
  }
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "seen"); });
  db.log_backup();
  EXPECT_THAT(change_lines(open(options)->changes({position}, {})),
              ElementsAre("t 1,unseen>1,seen"));
}

// Two databases of one family, alike but for one value, stand for a redo that went wrong.
TEST(Verify, FindsAPageThatDiffers) {
  ScriptedDatabase one;
  ScriptedDatabase other;
  const auto script = [](ScriptedDatabase& server, const char* value) {
    std::vector<std::string> paths{server.db.full_backup().paths[0]};
    testdata::Transaction transaction = server.db.begin();
    transaction.insert("dbo.t", {1, value});
    transaction.commit();
    paths.push_back(server.db.full_backup().paths[0]);
    paths.push_back(server.db.log_backup().paths[0]);
    return paths;
  };
  std::vector<std::string> paths = script(one, "a");
  EXPECT_TRUE(verify(*one.open()).passed());
  paths[1] = script(other, "b")[1];
  const Verification result = verify(*one.open({.paths = paths}));
  EXPECT_THAT(result.pages.differences, ElementsAre(HasSubstr("slot 0 differs")));
}

TEST(Verify, RedonePagesEqualThoseThatRealServersWrote) {
  for (const char* name :
       {"attractions", "book-cards", "dataportal", "halloween", "locations", "menu", "nerddinner",
        "restoretime-2016", "shop-2022", "stripes", "turkish-library"}) {
    const std::optional<std::string> folder = corpus_case(name);
    if (!folder) {
      GTEST_SKIP() << kNoSharedFiles;
    }
    Observer silent;
    Source source({.paths = {*folder}}, silent);
    const PageComparison pages = verify(source).pages;
    EXPECT_THAT(pages.differences, ElementsAre()) << name;
    EXPECT_GT(pages.redone, 0) << name;
    EXPECT_GT(pages.allocations_compared, 0) << name;
  }
}

}  // namespace
}  // namespace trnkit
