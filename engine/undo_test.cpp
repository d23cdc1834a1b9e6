// The files in engine/golden/ are checked against Microsoft's syntax pages, not against a server.
// To rewrite them, run the tests with TRNKIT_WRITE_GOLDEN=1.
#include "engine/undo.hpp"

#include <fstream>
#include <regex>
#include <sstream>

#include <gmock/gmock.h>

#include "apply/encoders/encoder.hpp"
#include "apply/tsql/script.hpp"
#include "base/shared_files.hpp"
#include "base/test_support.hpp"
#include "engine/scripted_database_test.hpp"

namespace trnkit {
namespace {

using testdata::Outcome;
using testdata::RowId;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Session = testdata::Transaction;

std::string undo_script(Source& source, const UndoRequest& request) {
  std::string script;
  write_undo_script(source, request, [&](ByteView text) { script += text.chars(); });
  return script;
}

std::string undo_script(ScriptedDatabase& script, const Outcome& commit) {
  script.db.log_backup();
  return undo_script(*script.open(), {.transactions = {commit.transaction}});
}

std::string forward_script(Source& source) {
  ChangeStream stream = source.changes({}, {});
  std::string text;
  encode_all(
      *tsql::make_encoder(), source.services().workers, [&] { return stream.next(); },
      [&](ByteView piece) { text += piece.chars(); });
  return text;
}

// Its INSERTs, UPDATEs and DELETEs, without column lists and without all but the first condition.
std::vector<std::string> statements_of(const std::string& script) {
  const std::regex noise(R"(\[dbo\]\.| \(\[[^)]*\) VALUES| AND .*|[\[\];])");
  std::vector<std::string> statements;
  std::istringstream lines(script);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("INSERT") || line.starts_with("UPDATE") || line.starts_with("DELETE")) {
      statements.push_back(std::regex_replace(line, noise, ""));
    }
  }
  return statements;
}

// Positions and times depend on the generator, so they are masked.
void expect_golden(const std::string& name, const std::string& script) {
  const std::regex position(R"([0-9a-f]{4,8}:[0-9a-f]{8}(:[0-9a-f]{4})?|2026-03-14T09:\S+\+00:00)");
  const std::string masked = std::regex_replace(script, position, "#");
  const std::string path = "engine/golden/" + name + ".sql";
  if (std::getenv("TRNKIT_WRITE_GOLDEN") != nullptr) {
    std::ofstream(path) << masked;
  }
  EXPECT_EQ(masked, content_of(path));
}

// A keyed table with columns that the server sets, and a heap with twin rows.
Outcome change_both_kinds_of_table(testdata::Database& db) {
  db.create_table({.name = "dbo.keyed",
                   .columns = {{.name = "id", .type = "int", .identity = true},
                               {"note", "nvarchar(50)"},
                               {"shape", "geometry"},
                               {"any", "sql_variant"},
                               {"version", "rowversion"}},
                   .key = {"id"}});
  db.create_table({.name = "dbo.heap", .columns = {{"name", "varchar(9)"}, {"n", "real"}}});
  Session load = db.begin();
  const RowId first =
      load.insert("dbo.keyed", {1, "it's\nGO\n$(x)", "SRID=0;POINT (1 2)", "int:5", "00000001"});
  const RowId second = load.insert("dbo.keyed", {2, "b", nullptr, nullptr, "00000002"});
  const RowId twin = load.insert("dbo.heap", {"twin", "0.5"});
  load.insert("dbo.heap", {"twin", "0.5"});
  load.commit();
  db.full_backup();
  Session bad = db.begin();
  bad.remove("dbo.keyed", first);
  bad.update("dbo.keyed", second, {2, "c", nullptr, nullptr, "00000003"});
  bad.set("dbo.heap", twin, "n", nullptr);
  bad.insert("dbo.heap", {"new", "2"});
  const Outcome commit = bad.commit();
  Session later = db.begin();
  later.set("dbo.keyed", second, "note", "d");
  later.insert("dbo.keyed", {3, "unrelated", nullptr, nullptr, "00000004"});
  later.commit();
  return commit;
}

TEST(Undo, GuardsEachStatementAndListsRowsThatChangedSince) {
  ScriptedDatabase script;
  expect_golden("undo", undo_script(script, change_both_kinds_of_table(script.db)));
  EXPECT_THAT(script.warnings, HasSubstr("1 later change"));
}

TEST(ForwardScript, PausesRulesAndScriptsSchemaChanges) {
  ScriptedDatabase script;
  change_both_kinds_of_table(script.db);
  Session ddl = script.db.begin();
  ddl.add_column("dbo.heap", {.name = "flag", .type = "bit", .nullable = false, .fill = true});
  ddl.commit();
  Session more = script.db.begin();
  more.rename_table("dbo.heap", "pile");
  more.truncate("dbo.keyed");
  more.commit();
  script.db.log_backup();
  expect_golden("forward", forward_script(*script.open()));
}

// Staff refer to their boss and to their team.
struct Staff : ScriptedDatabase {
  Staff() {
    db.create_table({.name = "dbo.team", .columns = {{"id", "int"}}, .key = {"id"}});
    db.create_table({.name = "dbo.staff",
                     .columns = {{"id", "int"}, {"boss", "int"}, {"team", "int"}},
                     .key = {"id"}});
    Session load = db.begin();
    load.add_foreign_key("dbo.staff", "boss", "dbo.staff");
    load.add_foreign_key("dbo.staff", "team", "dbo.team");
    load.commit();
    Session rows = db.begin();
    rows.insert("dbo.team", {7});
    rows.insert("dbo.staff", {1, 2, 7});
    rows.insert("dbo.staff", {2, nullptr, 7});
    rows.insert("dbo.staff", {3, 1, 7});
    rows.commit();
    db.full_backup();
  }
};

TEST(Undo, RestoresCascadedDeletesParentsFirst) {
  Staff script;
  Session cascade = script.db.begin();
  cascade.remove("dbo.team", 0);
  for (const RowId row : {0, 1, 2}) {
    cascade.remove("dbo.staff", row);
  }
  EXPECT_THAT(statements_of(undo_script(script, cascade.commit())),
              ElementsAre("INSERT INTO team (7)", "INSERT INTO staff (2, NULL, 7)",
                          "INSERT INTO staff (1, 2, 7)", "INSERT INTO staff (3, 1, 7)"));
}

TEST(Undo, RestoresAParentBeforeTheKeysThatWereSetToNull) {
  Staff script;
  Session cascade = script.db.begin();
  cascade.remove("dbo.staff", 0);
  cascade.set("dbo.staff", 2, "boss", nullptr);
  EXPECT_THAT(statements_of(undo_script(script, cascade.commit())),
              ElementsAre("INSERT INTO staff (1, 2, 7)", "UPDATE staff SET boss = 1 WHERE id = 3"));
}

TEST(Undo, DeletesChildrenBeforeAParentThatOneStatementInsertedAfterThem) {
  Staff script;
  Session insert = script.db.begin();
  insert.insert("dbo.staff", {4, 5, 7});
  insert.insert("dbo.staff", {5, 1, 7});
  EXPECT_THAT(statements_of(undo_script(script, insert.commit())),
              ElementsAre("DELETE FROM staff WHERE id = 4", "DELETE FROM staff WHERE id = 5"));
}

void rename_team_and_its_key(testdata::Database& db) {
  Session rename = db.begin();
  rename.rename_column("dbo.team", "id", "code");
  rename.rename_table("dbo.team", "squad");
  rename.commit();
}

TEST(Undo, RestoresARenamedParentFirst) {
  Staff script;
  rename_team_and_its_key(script.db);
  Session cascade = script.db.begin();
  cascade.remove("dbo.squad", 0);
  cascade.remove("dbo.staff", 2);
  EXPECT_THAT(statements_of(undo_script(script, cascade.commit())),
              ElementsAre("INSERT INTO squad (7)", "INSERT INTO staff (3, 1, 7)"));
}

TEST(Undo, ForbidsADeleteThatWouldCascadeFromARenamedParent) {
  Staff script;
  Session key = script.db.begin();
  key.add_foreign_key("dbo.t", "id", "dbo.team", true);
  key.commit();
  rename_team_and_its_key(script.db);
  Session insert = script.db.begin();
  insert.insert("dbo.squad", {8});
  EXPECT_THAT(undo_script(script, insert.commit()),
              HasSubstr("IF EXISTS (SELECT 1 FROM [dbo].[t] WHERE [id] = 8) THROW"));
}

TEST(Undo, NeverDeletesAParentWhoseUpdateWasLoggedAsDeleteAndInsert) {
  Staff script;
  Session update = script.db.begin();
  update.update_keys("dbo.staff", {{0, {1, 2, nullptr}}});
  EXPECT_THAT(statements_of(undo_script(script, update.commit())),
              ElementsAre("UPDATE staff SET team = 7 WHERE id = 1"));
}

// Three rows hold the ranks 1 to 3, under a unique index.
struct Ranks : ScriptedDatabase {
  Ranks() {
    db.create_table({.name = "dbo.r",
                     .columns = {{"id", "int"}, {"rank", "int"}},
                     .key = {"id"},
                     .indexes = {{"by_rank", {"rank"}, true}}});
    Session load = db.begin();
    for (const int id : {1, 2, 3}) {
      load.insert("dbo.r", {10 * id, id});
    }
    load.commit();
    db.full_backup();
  }

  Outcome set_ranks(const std::vector<int>& ranks) {
    Session update = db.begin();
    for (RowId row = 0; row < ranks.size(); ++row) {
      update.set("dbo.r", row, "rank", ranks[row]);
    }
    return update.commit();
  }
};

TEST(Undo, FreesAUniqueValueBeforeAnotherRowTakesIt) {
  Ranks script;
  EXPECT_THAT(
      statements_of(undo_script(script, script.set_ranks({2, 3, 4}))),
      ElementsAre("UPDATE r SET rank = 1 WHERE id = 10", "UPDATE r SET rank = 2 WHERE id = 20",
                  "UPDATE r SET rank = 3 WHERE id = 30"));
  EXPECT_THAT(
      statements_of(forward_script(*script.open())),
      ElementsAre("UPDATE r SET rank = 4 WHERE id = 30", "UPDATE r SET rank = 3 WHERE id = 20",
                  "UPDATE r SET rank = 2 WHERE id = 10"));
}

TEST(Undo, OfRowsThatSwappedAUniqueValueOneLeavesAndReturns) {
  Ranks script;
  EXPECT_THAT(statements_of(undo_script(script, script.set_ranks({2, 1}))),
              ElementsAre("DELETE FROM r WHERE id = 20", "UPDATE r SET rank = 1 WHERE id = 10",
                          "INSERT INTO r (20, 2)"));
}

struct TwoRows : ScriptedDatabase {
  TwoRows() {
    db.full_backup();
    Session load = db.begin();
    load.insert("dbo.t", {1, "a"});
    load.insert("dbo.t", {2, "b"});
    loaded = load.commit();
  }

  Outcome loaded;
};

TEST(Undo, GivesATruncatedTableTheRowsThatTheTransactionFound) {
  TwoRows script;
  Session reload = script.db.begin();
  reload.set("dbo.t", 0, "v", "changed");
  reload.insert("dbo.t", {3, "c"});
  reload.truncate("dbo.t");
  reload.insert("dbo.t", {1, "new"});
  const Outcome commit = reload.commit();
  EXPECT_THAT(statements_of(undo_script(script, commit)),
              ElementsAre("DELETE FROM t WHERE id = 1", "INSERT INTO t (2, 'b')",
                          "INSERT INTO t (1, 'a')"));
  for (const Op op : {Op::truncate, Op::insert}) {
    EXPECT_THAT([&] { undo_script(*script.open(), {.range = {commit.lsn}, .operations = {op}}); },
                ThrowsMessage<UsageError>(HasSubstr("only be undone together")));
  }
}

TEST(Undo, RecreatesADroppedTableWithItsRows) {
  TwoRows script;
  Session drop = script.db.begin();
  drop.drop_table("dbo.t");
  expect_golden("drop", undo_script(script, drop.commit()));
}

TEST(Undo, RestoresTheRowsOfARealTruncate) {
  const auto folder = corpus_case("sqlshack");
  if (!folder) {
    GTEST_SKIP() << kNoSharedFiles;
  }
  ScriptedDatabase script;
  const auto statements = statements_of(
      undo_script(*script.open({.paths = {*folder}}), {.transactions = {TransactionId{0x37d}}}));
  ASSERT_EQ(statements.size(), 10);
  EXPECT_EQ(statements[0], "INSERT INTO TruncatemyData (1, 'Truncate data 10')");
}

TEST(Undo, AFilteredRangeGoesBackwardsAndOnlyOverWhatPasses) {
  TwoRows script;
  int id = 2;
  for (const char* login : {"ana", "bo", "ana"}) {
    Session update = script.db.begin({.login = login});
    update.insert("dbo.t", {++id, nullptr});
    update.set("dbo.t", login[0] == 'a' ? 0 : 1, "v", login + std::to_string(id));
    update.commit();
  }
  script.db.log_backup();
  const UndoRequest request{
      .range = {script.loaded.lsn}, .logins = {"ANA"}, .operations = {Op::update}};
  EXPECT_THAT(
      statements_of(undo_script(*script.open(), request)),
      ElementsAre("UPDATE t SET v = 'ana3' WHERE id = 1", "UPDATE t SET v = 'a' WHERE id = 1"));
}

TEST(Undo, RefusesWhatItCannotReverse) {
  TwoRows script;
  Session failed = script.db.begin();
  failed.remove("dbo.t", 0);
  const Outcome rolled_back = failed.roll_back();
  Session alter = script.db.begin();
  alter.drop_column("dbo.t", "v");
  const Outcome altered = alter.commit();
  EXPECT_THAT([&] { undo_script(script, rolled_back); },
              ThrowsMessage<InputError>(HasSubstr("rolled back")));
  EXPECT_THAT([&] { undo_script(script, altered); },
              ThrowsMessage<InputError>(HasSubstr("columns of dbo.t")));
  EXPECT_THAT([&] { undo_script(*script.open(), {.operations = {Op::remove}}); },
              ThrowsMessage<UsageError>(HasSubstr("nothing to undo")));
}

TEST(Undo, ALongScriptIsOneTransactionInBatchesThatCheckEachOther) {
  ScriptedDatabase script;
  script.db.full_backup();
  Session load = script.db.begin();
  for (int id = 0; id < 1500; ++id) {
    load.insert("dbo.t", {id, nullptr});
  }
  const std::string text = undo_script(script, load.commit());
  EXPECT_THAT(text, HasSubstr("SET CONTEXT_INFO 0x01;\nGO\nIF @@TRANCOUNT > 0 AND"));
  EXPECT_EQ(text.find("BEGIN TRANSACTION"), text.rfind("BEGIN TRANSACTION"));
  EXPECT_EQ(text.substr(text.find("COMMIT TRANSACTION")), "COMMIT TRANSACTION;\n");
}

}  // namespace
}  // namespace trnkit
