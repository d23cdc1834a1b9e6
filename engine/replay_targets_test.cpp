// What must hold on every SQL target, against real servers.
#include <absl/cleanup/cleanup.h>

#include "engine/replay_test.hpp"

namespace trnkit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Targets : public ReplayFixture {
 protected:
  std::string pick(const char* sqlite, const char* postgresql, const char* mysql) const {
    return is("sqlite") ? sqlite : is("postgresql") ? postgresql : mysql;
  }

  template <class Check>
  void in_both_modes(Check check) {
    for (const bool transactional : {false, true}) {
      SCOPED_TRACE(transactional ? "transactional" : "batch");
      options.settings.sql.transactional = transactional;
      run();
      check();
      EXPECT_EQ(differences(), "");
      use_empty_target();
    }
  }
};

// Passes everything on, but loses the connection at some commits and schema changes: now before
// the target has done it, and now after, when the answer is all that is lost.
class FlakyTarget : public Target {
 public:
  FlakyTarget(std::unique_ptr<Target> real, int& calls) : real_(std::move(real)), calls_(calls) {}

  Ledger peek() override { return real_->peek(); }
  Ledger open() override { return real_->open(); }
  void begin_load(const Table& table, bool again) override { real_->begin_load(table, again); }
  void end_load(const Table& table) override { real_->end_load(table); }
  void apply(const ChangeRun& run) override { real_->apply(run); }
  bool commits_at_ddl() const override { return real_->commits_at_ddl(); }
  bool wants_commit(double seconds) const override { return real_->wants_commit(seconds); }
  void sync() override { real_->sync(); }

  void load(const LoadSlice& slice, unsigned lane) override {
    flakily([&] { real_->load(slice, lane); });
  }
  void commit(const Ledger& updates) override {
    flakily([&] { real_->commit(updates); });
  }
  bool restructure(const ChangeRun& run) override {
    bool keeps_rows = true;
    flakily([&] { keeps_rows = real_->restructure(run); });
    return keeps_rows;
  }

 private:
  void flakily(const std::function<void()>& work) {
    const int call = ++calls_;
    if (call % 11 != 0) {
      work();
    }
    if (call % 11 == 0 || call % 11 == 4) {
      throw ConnectionLost("planted");
    }
  }

  std::unique_ptr<Target> real_;
  int& calls_;
};

TEST_P(Targets, RandomWorkloadsValidateInBothModes) {
  testdata::generate(backups.path(), {.name = "random", .changes = 300, .server = {.seed = 5}});
  options.settings.target_schema = "";
  options.settings.sql.values.replacements[{'\0'}] = "\u2400";
  in_both_modes([] {});
}

TEST_P(Targets, KeyShiftsSwapsAndDuplicateRowsAreRight) {
  db().create_table({.name = "dbo.t",
                     .columns = {{"id", "int", false}, {"u", "int"}},
                     .key = {"id"},
                     .heap = true,
                     .indexes = {{"uq", {"u"}, true}}});
  db().create_table({.name = "dbo.h", .columns = {{"a", "int"}, {"b", "nvarchar(9)"}}});
  commit([](auto& tx) {
    for (int i = 1; i <= 100; ++i) {
      tx.insert("dbo.t", {i, i});
      tx.insert("dbo.h", {nullptr, i <= 98 ? "x" : "X "});
    }
  });
  db().full_backup();
  commit([](auto& tx) {
    std::vector<std::pair<testdata::RowId, testdata::Row>> shifted;
    for (int i = 1; i <= 100; ++i) {
      shifted.push_back({static_cast<testdata::RowId>(i - 1), {i + 1, 101 - i}});
    }
    tx.update_keys("dbo.t", shifted);
  });
  commit([](auto& tx) {
    tx.update_keys("dbo.t", {{0, {3, 100}}, {1, {2, 99}}});
    for (size_t row = 0; row < 95; ++row) {
      tx.remove("dbo.h", row);
    }
    tx.set("dbo.h", 95, "a", 7);
    tx.remove("dbo.h", 99);
  });
  db().log_backup();
  in_both_modes([&] {
    EXPECT_EQ(sql("SELECT * FROM t WHERE id < 5 OR id > 100 ORDER BY 1"), "2|99;3|100;4|98;101|1");
    EXPECT_EQ(sql("SELECT * FROM h ORDER BY coalesce(a, 0), length(b)"), "|x;|x;|X ;7|x");
  });
}

TEST_P(Targets, ValuesLoseNothing) {
  db().create_table({.name = "dbo.t",
                     .columns = {{"k", "nvarchar(5)", false},
                                 {"d", "decimal(38,10)"},
                                 {"at", "datetime2(7)"},
                                 {"z", "datetimeoffset(0)"},
                                 {"s", "sql_variant"}},
                     .key = {"k"}});
  commit([](auto& tx) {
    tx.insert("dbo.t", {"a'\\", "-1234567890123456789012345678.0000000001",
                        "9999-12-31T23:59:59.9999999", "2026-03-14T00:30:00+01:00", "int:5"});
    tx.insert("dbo.t", {"é", "0.0000000000", nullptr, nullptr, nullptr});
    tx.insert("dbo.t", {"e", "0.0000100000", nullptr, nullptr, nullptr});
  });
  db().full_backup();
  run();
  EXPECT_EQ(sql("SELECT * FROM t WHERE s IS NOT NULL"),
            "a'\\|-1234567890123456789012345678.0000000001|" +
                pick("9999-12-31T23:59:59.9999999|2026-03-14T00:30:00+01:00",
                     "9999-12-31 23:59:59.999999|9|2026-03-13 23:30:00+00|60",
                     "9999-12-31 23:59:59.999999|9|2026-03-13 23:30:00|60") +
                "|5|int");
  EXPECT_EQ(sql("SELECT d FROM t WHERE k = 'e'"), "0.0000100000");
  EXPECT_EQ(differences(), "");
}

// `validate` shares its encoders with the replay, so here the server says what it was given.
TEST_P(Targets, TheServerReadsEachTypeAsTheSourceHadIt) {
  struct Case {
    const char* type;
    const char* value;
    std::string stored = value;
  };
  const Case cases[] = {
      {"bit", "true", pick("1", "t", "1")},
      {"tinyint", "255"},
      {"smallint", "-32768"},
      {"bigint", "-9223372036854775808"},
      {"money", "-922337203685477.5808"},
      {"decimal(38,37)", "0.0000000000000000000000000000000000001"},
      {"real", "-0.375"},
      {"float", "123456789.125"},
      {"date", "0001-01-01"},
      {"time(3)", "23:59:59.999"},
      {"smalldatetime", "2079-06-06T23:59:00", "2079-06-06" + pick("T", " ", " ") + "23:59:00"},
      {"datetime", "1753-01-01T00:00:00.003", "1753-01-01" + pick("T", " ", " ") + "00:00:00.003"},
      {"char(4)", "é\t  "},
      {"nvarchar(max)", "\U0001F600\\n\r\n%"},
      {"varbinary(4)", "ABC", pick("ABC", "\\x414243", "ABC")},
      {"uniqueidentifier", "01234567-8901-2345-6789-012345678901"},
      {"hierarchyid", "/1/3.2/"}};
  testdata::TableDef table = {.name = "dbo.t"};
  testdata::Row row;
  std::vector<std::string> stored;
  for (const Case& each : cases) {
    table.columns.push_back({fmt::format("c{}", row.size()), each.type});
    row.emplace_back(each.value);
    stored.push_back(each.stored);
  }
  db().create_table(table);
  db().full_backup();
  commit([&](auto& tx) { tx.remove("dbo.t", tx.insert("dbo.t", row)); });
  commit([&](auto& tx) { tx.insert("dbo.t", row); });
  db().log_backup();
  in_both_modes([&] { EXPECT_EQ(sql("SELECT * FROM t"), absl::StrJoin(stored, "|")); });
}

TEST_P(Targets, ShapesKeepTheirSridAndAxes) {
  start_with(
      {"SRID=4326;POINT (-122.35 47.65)", "SRID=4326;POINT (1 2 3)", "SRID=4326;POINT EMPTY"},
      "geography");
  run();
  EXPECT_EQ(differences(), "");
  if (is("sqlite")) {
    EXPECT_EQ(sql("SELECT v FROM t WHERE id = 1"), "SRID=4326;POINT (-122.35 47.65)");
    return;
  }
  EXPECT_EQ(sql(fmt::format("SELECT ST_SRID(v), {}(v) FROM t WHERE id = 1",
                            is("mysql") ? "ST_Longitude" : "ST_X")),
            "4326|-122.35");
  EXPECT_EQ(
      sql(pick("", "SELECT ST_AsEWKT(v) FROM t WHERE id = 2", "SELECT v_ewkt FROM t WHERE id = 2")),
      pick("", "SRID=4326;POINT(1 2 3)", "SRID=4326;POINT (1 2 3)"));
}

TEST_P(Targets, NamesNeverMerge) {
  const std::string wide(100, 'w');
  for (const std::string& name :
       {wide + "1", wide + "2", std::string("trnkit_state"), std::string("x\"; `drop")}) {
    db().create_table(
        {.name = "dbo." + name,
         .columns = {{wide + "a", "int"}, {wide + "b", "int"}, {"xmin", "int"}, {"XMIN", "int"}}});
    commit([&](auto& tx) { tx.insert("dbo." + name, {1, 2, 3, name.back()}); });
  }
  db().full_backup();
  EXPECT_EQ(run().tables.size(), 4);
  EXPECT_EQ(differences(), "");
}

TEST_P(Targets, SchemaChangesSurviveLostConnectionsExactlyOnce) {
  start_with({"a", "b"}, "char(2)");
  commit([](auto& tx) {
    tx.insert("dbo.t", {3, "c"});
    tx.add_column("dbo.t", {.name = "n", .type = "int", .nullable = false, .fill = 7});
    tx.insert("dbo.t", {4, "d", 8});
    tx.create_table({.name = "dbo.log", .columns = {{"a", "int"}}});
    tx.insert("dbo.log", {1});
  });
  commit([](auto& tx) { tx.rename_column("dbo.t", "n", "m"); });
  commit([](auto& tx) {
    tx.truncate("dbo.log");
    tx.insert("dbo.log", {2});
  });
  commit([](auto& tx) {
    tx.alter_column("dbo.t", "m", "bigint");
    tx.insert("dbo.log", {3});
  });
  commit([](auto& tx) { tx.alter_column("dbo.t", "v", "nchar(2)"); });
  commit([](auto& tx) { tx.redesign("dbo.t", {.name = "x", .type = "int"}, 1); });
  commit([](auto& tx) { tx.drop_column("dbo.t", "x"); });
  commit([](auto& tx) { tx.rename_table("dbo.log", "journal"); });
  db().log_backup();
  int calls = 0;
  options.open = [&](const TargetOptions& target, const Services& services) {
    return std::make_unique<FlakyTarget>(open_target(target, services), calls);
  };
  run();
  EXPECT_THAT(warnings.text, HasSubstr("planted; trying again"));
  EXPECT_EQ(sql("SELECT id, v, m FROM t ORDER BY 1"), "1|a |7;2|b |7;3|c |7;4|d |8");
  EXPECT_EQ(sql("SELECT * FROM journal ORDER BY 1"), "2;3");
  EXPECT_EQ(differences(), "");
}

TEST_P(Targets, ADesignersCopyReplacesTheSelectedTable) {
  db().create_table({.name = "dbo.other", .columns = {{"a", "int"}}});
  start_with({"a", "b"});
  commit([](auto& tx) { tx.redesign("dbo.t", {.name = "x", .type = "int"}, 1); });
  commit([](auto& tx) { tx.insert("dbo.t", {3, 4, "c"}); });
  db().log_backup();
  options.decode.tables = {"dbo.t"};
  in_both_modes([&] { EXPECT_EQ(rows_of_t(), "1||a;2||b;3|4|c"); });
}

TEST_P(Targets, ValidateFindsAPlantedRowOfEachKind) {
  start_with({"a", "b", "c"});
  run();
  sql("DELETE FROM t WHERE id = 1");
  sql("UPDATE t SET v = 'b ' WHERE id = 2");
  sql("INSERT INTO t VALUES (9, 'z')");
  EXPECT_THAT(differences(), testing::MatchesRegex("D .*t id=2 v;E .*t id=9 ;M .*t id=1 "));
}

TEST_P(Targets, AFailingBatchIsNarrowedToItsRows) {
  start_with({"a", "b"});
  run();
  sql("DELETE FROM t WHERE id = 2");
  sql("INSERT INTO t VALUES (50, 'mine')");
  commit([](auto& tx) {
    tx.set("dbo.t", 0, "v", "A");
    tx.set("dbo.t", 1, "v", "B");
    for (int id = 3; id < 100; ++id) {
      tx.insert("dbo.t", {id, "new"});
    }
  });
  db().log_backup();
  EXPECT_THAT(failure(), HasSubstr("t: cannot update the row with id=2"));
  EXPECT_EQ(rows_of_t(), "1|a;50|mine");

  options.settings.sql.errors = {.insert = OnError::log, .update = OnError::repair};
  EXPECT_EQ(run().rejected_rows(), 1);
  EXPECT_EQ(sql("SELECT operation, row_key, row_data FROM trnkit_exceptions"),
            R"(insert|id=50|{"id":50,"v":"new"})");
  EXPECT_THAT(differences(), testing::MatchesRegex("D .*t id=50 v"));
}

TEST_P(Targets, AMissingRowIsNoticedAmongUpdatesThatChangeNothing) {
  start_with(std::vector<testdata::Datum>(100, "a"));
  run();
  sql("UPDATE t SET v = 'b'");
  sql("DELETE FROM t WHERE id = 70");
  commit([](auto& tx) {
    for (size_t row = 0; row < 100; ++row) {
      tx.set("dbo.t", row, "v", "b");
    }
  });
  db().log_backup();
  EXPECT_THAT(failure(), HasSubstr("cannot update the row with id=70"));
}

TEST_P(Targets, TablesWithRowsNeedPrepare) {
  start_with({"a"});
  sql("CREATE TABLE t (id bigint PRIMARY KEY, v text, note varchar(9) DEFAULT 'n')");
  sql("INSERT INTO t (id) VALUES (7)");
  EXPECT_THAT(failure(), HasSubstr("already holds rows; choose --prepare"));
  options.settings.sql.prepare = Prepare::truncate;
  run();
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "b"); });
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|b|n");
  EXPECT_EQ(differences(), "");
}

TEST_P(Targets, AValueThatDoesNotFitNamesTheWayOn) {
  if (is("sqlite")) {
    start_with({"1.10"}, "decimal(9,2)");
    sql("CREATE TABLE t (id int, v decimal(9,2))");
    EXPECT_THAT(failure(), HasSubstr("declare it TEXT"));
    return;
  }
  db().create_table(
      {.name = "dbo.t",
       .columns = {{"id", "int", false}, {"v", "nvarchar(9)"}, {"at", "time(7)"}, {"d", "money"}},
       .key = {"id"}});
  commit([](auto& tx) { tx.insert("dbo.t", {5, "ééééé", "01:00:00.0000005", "1.5000"}); });
  db().full_backup();
  sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(3), at time(6), d decimal(9,2))" +
      pick("", "", " CHARSET utf8mb4"));
  EXPECT_THAT(failure(),
              AllOf(HasSubstr("id=5"), HasSubstr("column at"), HasSubstr("--times round")));
  options.settings.sql.values.round_times = true;
  EXPECT_THAT(failure(), AllOf(HasSubstr("column v"), HasSubstr("--long-values cut")));
  options.settings.sql.values.cut_long = true;
  run();
  EXPECT_EQ(rows_of_t(), "5|ééé|01:00:00.000001|1.50");
  EXPECT_EQ(differences(), "");
  commit([](auto& tx) { tx.set("dbo.t", 0, "d", "1.5001"); });
  db().log_backup();
  EXPECT_THAT(failure(), HasSubstr("column d"));
}

TEST_P(Targets, ADatabaseThatCountsBytesCutsNoText) {
  if (!is("postgresql")) {
    GTEST_SKIP() << "only PostgreSQL has SQL_ASCII";
  }
  const std::string name = options.target.url.substr(options.target.url.rfind('/') + 1) + "_ascii";
  sql("CREATE DATABASE " + name + " ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0");
  options.target.url += "_ascii";
  start_with({"a"}, "nvarchar(4)");
  commit([](auto& tx) { tx.insert("dbo.t", {2, "éééé"}); });
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|a;2|éééé");
}

TEST_P(Targets, TextDoesNotGoIntoAColumnThatReadsItAsANumber) {
  start_with({"007"});
  sql("CREATE TABLE t (id int PRIMARY KEY, v int)");
  EXPECT_THAT(failure(), HasSubstr("column v is"));
}

TEST_P(Targets, MysqlsCharDropsNoTrailingSpace) {
  if (!is_mysql()) {
    GTEST_SKIP() << "only MySQL drops them";
  }
  start_with({"a"});
  sql("CREATE TABLE t (id int PRIMARY KEY, v char(20))");
  run();
  EXPECT_EQ(differences(), "");
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b "}); });
  db().log_backup();
  EXPECT_THAT(failure(), AllOf(HasSubstr("id=2"), HasSubstr("trailing spaces")));
}

TEST_P(Targets, ALongComplaintIsLoggedInWholeCharacters) {
  std::string text;
  for (int i = 0; i < 400; ++i) {
    text += "é";
  }
  start_with({text, text}, "nvarchar(400)");
  sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(400) UNIQUE)" +
      pick("", "", " CHARSET utf8mb4"));
  options.settings.sql.errors.insert = OnError::log;
  EXPECT_EQ(run().rejected_rows(), 1);
}

TEST_P(Targets, ARowBeyondMysqlsPacketIsLoggedWithoutItsValues) {
  if (!is_mysql()) {
    GTEST_SKIP() << "the others take nearly 1 GB";
  }
  start_with({"a", std::string(100'000, 'b')}, "varchar(max)");
  options.settings.sql.errors.too_long = OnError::log;
  options.settings.retry_seconds = 0;
  sql("SET GLOBAL max_allowed_packet = 65536");
  const absl::Cleanup restore = [&] { sql("SET GLOBAL max_allowed_packet = DEFAULT"); };
  run();
  EXPECT_EQ(rows_of_t(), "1|a");
  EXPECT_EQ(sql("SELECT row_key, row_data FROM trnkit_exceptions"), "id=2|");
}

// With their seventh digits these are 34 columns; PostgreSQL indexes 32, and MySQL 16.
TEST_P(Targets, AKeyCanHaveMoreColumnsThanAnIndex) {
  testdata::TableDef table = {.name = "dbo.t"};
  for (int i = 0; i < 17; ++i) {
    table.key.push_back(fmt::format("c{}", i));
    table.columns.push_back({table.key.back(), "time(7)", false});
  }
  db().create_table(table);
  testdata::Row row(17, "01:00:00.0000000");
  commit([&](auto& tx) {
    tx.insert("dbo.t", row);
    row.back() = "01:00:00.0000001";
    tx.insert("dbo.t", row);
  });
  db().full_backup();
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  catch_up();
  EXPECT_EQ(sql("SELECT count(*) FROM t"), "1");
  EXPECT_EQ(differences(), "");
}

// SQLite nests expressions 1,000 deep, and InnoDB takes 1,017 columns.
TEST_P(Targets, ARowOfAThousandColumnsIsFoundWithoutAKey) {
  testdata::TableDef table = {.name = "dbo.t"};
  for (int i = 0; i < 1017; ++i) {
    table.columns.push_back({fmt::format("c{}", i), "tinyint"});
  }
  db().create_table(table);
  commit([](auto& tx) {
    tx.insert("dbo.t", testdata::Row(1017, 1));
    tx.insert("dbo.t", testdata::Row(1017, 2));
  });
  db().full_backup();
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  catch_up();
  EXPECT_EQ(sql("SELECT c1016 FROM t"), "2");
}

// In the name of MySQL's file, each of these characters takes five of 255 bytes.
TEST_P(Targets, ALongChineseNameFits) {
  std::string name = "dbo.";
  for (int i = 0; i < 51; ++i) {
    name += "表";
  }
  db().create_table({.name = name, .columns = {{"a", "int"}}});
  commit([&](auto& tx) { tx.insert(name, {1}); });
  db().full_backup();
  EXPECT_EQ(run().tables.at(0).loaded, 1);
  EXPECT_EQ(differences(), "");
}

TEST_P(Targets, ALedgerBeyondMysqlsPacketIsStoredInParts) {
  if (!is("mariadb")) {
    GTEST_SKIP() << "one server with a packet limit shows it";
  }
  sql("SET GLOBAL max_allowed_packet = 16384");
  const absl::Cleanup restore = [&] { sql("SET GLOBAL max_allowed_packet = DEFAULT"); };
  Ledger ledger;
  for (int i = 0; i < 1000; ++i) {
    ledger[fmt::format("entry {}", i)] = std::string(100, 'x');
  }
  start_with({"a"});
  Source input = source();
  const std::unique_ptr<Target> target = open_target(options.target, input.services());
  target->open();
  target->commit(ledger);
  target->sync();
  EXPECT_EQ(target->peek(), ledger);
}

TEST_P(Targets, NulInTextIsKeptOrRefused) {
  start_with({std::string("a\0b", 3)});
  if (is("postgresql")) {
    EXPECT_THAT(failure(), AllOf(HasSubstr("id=1"), HasSubstr("column v"), HasSubstr("--nul")));
    options.settings.sql.values.replacements[{'\0'}] = " ";
  }
  run();
  EXPECT_EQ(sql("SELECT v FROM t"), is("postgresql") ? "a b" : std::string("a\0b", 3));
}

TEST_P(Targets, TheTargetsTriggersDoNotFire) {
  start_with({"a"});
  sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(20))");
  sql("CREATE TABLE audit (id int)");
  const std::string trigger = "CREATE TRIGGER tr AFTER INSERT ON t FOR EACH ROW ";
  if (is_mysql()) {
    sql(trigger + "INSERT INTO audit VALUES (1)");
    EXPECT_THAT(failure(), HasSubstr("has the trigger tr"));
    sql("DROP TRIGGER tr");
    sql(trigger + "IF @trnkit IS NULL THEN INSERT INTO audit VALUES (1); END IF");
  } else if (is("sqlite")) {
    sql(trigger + "BEGIN INSERT INTO audit VALUES (1); END");
  } else {
    const std::string owner = options.target.url;
    const std::string role = owner.substr(owner.rfind('/') + 1);
    sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN INSERT INTO audit VALUES (1); RETURN NEW; END';" +
        trigger + "EXECUTE FUNCTION f()");
    sql(fmt::format(
        "CREATE USER {0}; GRANT ALL ON t, audit TO {0}; GRANT ALL ON SCHEMA public TO {0}", role));
    options.target.url = absl::StrReplaceAll(owner, {{"trnkit@", role + "@"}});
    EXPECT_THAT(failure(), HasSubstr("GRANT SET ON PARAMETER session_replication_role"));
    options.target.url = owner;
  }
  run();
  EXPECT_EQ(sql("SELECT count(*), (SELECT count(*) FROM audit) FROM t"), "1|0");
}

TEST_P(Targets, SequencesEndPastTheLastValue) {
  db().create_table(
      {.name = "dbo.t", .columns = {{"id", "int", false, true}, {"v", "int"}}, .key = {"id"}});
  db().full_backup();
  commit([](auto& tx) {
    tx.insert("dbo.t", {0, 0});
    tx.insert("dbo.t", {8, 0});
    tx.remove("dbo.t", tx.insert("dbo.t", {9, 0}));
  });
  catch_up();
  sql("INSERT INTO t (v) VALUES (1)");
  EXPECT_EQ(rows_of_t(), is("sqlite") ? "0|0;8|0;9|1" : "0|0;8|0;10|1");
}

TEST_P(Targets, ASecondRunnerIsRefused) {
  start_with({"a"});
  Source input = source();
  const std::unique_ptr<Target> first = open_target(options.target, input.services());
  first->open();
  options.settings.sql.timeout_seconds = 1;
  EXPECT_THAT(failure(), HasSubstr("another process is running the task"));
}

TEST_P(Targets, TheCutOverKeepsAForeignKeyToARenamedColumn) {
  for (const char* name : {"dbo.parent", "dbo.child"}) {
    db().create_table({.name = name, .columns = {{"id", "int"}}, .key = {"id"}});
  }
  commit([](auto& tx) { tx.add_foreign_key("dbo.child", "id", "dbo.parent", false); });
  db().full_backup();
  commit([](auto& tx) { tx.rename_column("dbo.parent", "id", "code"); });
  db().log_backup();
  Source input = source();
  EXPECT_THAT(
      plan_replay(input, options),
      testing::ContainsRegex(is("sqlite") ? "the foreign key" : "REFERENCES .* \\(.code.\\)"));
}

TEST_P(Targets, TheDryRunsScriptRuns) {
  testdata::generate(backups.path(), {.name = "shop", .changes = 20});
  Source input = source();
  std::string script = plan_replay(input, options);
  EXPECT_THAT(script, HasSubstr(is("sqlite") ? "the foreign key" : "FOREIGN KEY"));
  EXPECT_THROW(differences(), UsageError) << "it must not start a task";
  for (size_t end = 0; (end = script.find(";\n")) != std::string::npos; script.erase(0, end + 2)) {
    sql(script.substr(0, end));
  }
}

INSTANTIATE_TEST_SUITE_P(Replay, Targets,
                         testing::Values("sqlite", "postgresql", "mariadb", "mysql"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace trnkit
