// The tables of each SQL target: those that exist already, schema changes, and the cut-over.
#include "engine/replay_test.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;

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

class TargetSchema : public ReplayFixture {};

TEST_P(TargetSchema, TablesWithRowsNeedPrepare) {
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

TEST_P(TargetSchema, TheTargetsTriggersDoNotFire) {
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

TEST_P(TargetSchema, SchemaChangesSurviveLostConnectionsExactlyOnce) {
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
  EXPECT_THAT(warnings.all, HasSubstr("planted; trying again"));
  EXPECT_EQ(sql("SELECT id, v, m FROM t ORDER BY 1"), "1|a |7;2|b |7;3|c |7;4|d |8");
  EXPECT_EQ(sql("SELECT * FROM journal ORDER BY 1"), "2;3");
  EXPECT_EQ(differences(), "");
}

TEST_P(TargetSchema, ADesignersCopyReplacesTheSelectedTable) {
  db().create_table({.name = "dbo.other", .columns = {{"a", "int"}}});
  start_with({"a", "b"});
  commit([](auto& tx) { tx.redesign("dbo.t", {.name = "x", .type = "int"}, 1); });
  commit([](auto& tx) { tx.insert("dbo.t", {3, 4, "c"}); });
  db().log_backup();
  options.decode.tables = {"dbo.t"};
  in_both_modes([&] { EXPECT_EQ(rows_of_t(), "1||a;2||b;3|4|c"); });
}

TEST_P(TargetSchema, SequencesEndPastTheLastValue) {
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

TEST_P(TargetSchema, TheCutOverKeepsAForeignKeyToARenamedColumn) {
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

TEST_P(TargetSchema, TheDryRunsScriptRuns) {
  testdata::generate(backups.path(), {.name = "shop", .changes = 20});
  Source input = source();
  std::string script = plan_replay(input, options);
  EXPECT_THAT(script, HasSubstr(is("sqlite") ? "the foreign key" : "FOREIGN KEY"));
  EXPECT_THROW(differences(), UsageError) << "it must not start a task";
  for (size_t end = 0; (end = script.find(";\n")) != std::string::npos; script.erase(0, end + 2)) {
    sql(script.substr(0, end));
  }
}

INSTANTIATE_TEST_SUITE_P(Replay, TargetSchema, every_sql_target(), kind_as_name);

}  // namespace
}  // namespace trnkit
