// Positions, selections, mappings and following, which are the same for every target.
#include "engine/replay_test.hpp"

#include "engine/metrics.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;

class Tasks : public ReplayFixture {
 protected:
  void add_table_u() {
    db().create_table({.name = "dbo.u", .columns = {{"a", "int"}}});
    commit([](auto& tx) { tx.insert("dbo.u", {1}); });
  }

  void map(const std::string& selection, const std::string& more = "") {
    options.mappings = fmt::format(
        R"({{"rules":[{{"rule-type":"selection","rule-action":"include",
            "object-locator":{{"schema-name":"dbo","table-name":"%"}}{}}}{}]}})",
        selection, more);
  }

  static std::string rule(const char* target, const char* action, const char* column,
                          const std::string& more) {
    return fmt::format(
        R"(,{{"rule-type":"transformation","rule-target":"{}","rule-action":"{}",
             "object-locator":{{"schema-name":"%","table-name":"t","column-name":"{}"}}{}}})",
        target, action, column, more);
  }
};

TEST_P(Tasks, ResumesWhereItStoppedAndCountsOnce) {
  start_with({"a"});
  const Lsn first = commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); }).lsn;
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  options.window.until = to_string(first);
  EXPECT_EQ(catch_up().position.resume_from, first.successor());
  EXPECT_EQ(rows_of_t(), "1|a;2|b");
  Source input = source();
  EXPECT_FALSE(lag_behind(input, first.successor()).caught_up);

  options.window.until = "";
  run();
  const TaskStatus status = run();
  EXPECT_EQ(rows_of_t(), "2|b");
  EXPECT_TRUE(lag_behind(input, status.position.resume_from).caught_up);
  EXPECT_THAT(metrics_text(status),
              HasSubstr(R"(trnkit_rows_total{task="default",table="dbo.t",op="insert"} 1)"));
  options.window.until = to_string(first);
  EXPECT_THAT(failure(), HasSubstr("past --until"));
  options.restart = true;
  run();
  EXPECT_EQ(rows_of_t(), "1|a;2|b");
}

TEST_P(Tasks, AnotherDatabaseIsRefused) {
  start_with({"a"});
  run();
  testdata::generate(scratch.path() + "/other", {.changes = 1, .server = {.seed = 2}});
  Source other({.paths = {scratch.path() + "/other"}}, warnings);
  EXPECT_THAT([&] { replay(other, options); },
              testing::ThrowsMessage<UsageError>(HasSubstr("fed from another database")));
}

TEST_P(Tasks, AnotherForkIsRefused) {
  const DatabaseIdentity trunk = {.name = "db", .line = {{.id = {1}}}};
  TaskState state({});
  state.define(trunk, {});
  state.position.resume_from = {5, 0, 1};
  const TaskState stored(state.updates(trunk));
  EXPECT_NO_THROW(stored.require_fork({.line = {{.id = {1}}, {.id = {2}, .start = {5, 0, 1}}}}));
  EXPECT_THROW(stored.require_fork({.line = {{.id = {1}}, {.id = {2}, .start = {4, 0, 1}}}}),
               UsageError);
}

TEST_P(Tasks, AChangedSelectionNeedsSaying) {
  add_table_u();
  start_with({"a"});
  options.decode.tables = {"t"};
  run();
  commit([](auto& tx) { tx.insert("dbo.u", {2}); });
  catch_up();
  commit([](auto& tx) { tx.insert("dbo.u", {3}); });
  db().log_backup();
  options.decode.tables = {"u"};
  EXPECT_THAT(failure(), HasSubstr("--add-tables"));
  options.add_tables = true;
  EXPECT_THAT(failure(), HasSubstr("--forget-tables"));
  options.forget_tables = true;
  run();
  EXPECT_EQ(sql("SELECT * FROM u ORDER BY 1"), "1;2;3");
  EXPECT_EQ(rows_of_t(), "1|a");
}

TEST_P(Tasks, ChangedMappingsNeedAReload) {
  start_with({"a"});
  run();
  map("", rule("column", "remove-column", "v", ""));
  EXPECT_THAT(failure(), HasSubstr("--reload dbo.t"));
  options.reload = {"dbo.t"};
  run();
  EXPECT_EQ(rows_of_t(), "1");
}

TEST_P(Tasks, NoLoadAppliesOnlyChanges) {
  start_with({"a"});
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  const Lsn from = commit([](auto& tx) { tx.insert("dbo.t", {3, "c"}); }).lsn;
  sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)");
  sql("INSERT INTO t VALUES (1, 'theirs')");
  options.load = false;
  options.window.from = to_string(from);
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|theirs;3|c");
}

TEST_P(Tasks, DropsAndTruncatesCanBeHeldBack) {
  add_table_u();
  start_with({"a"});
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  commit([](auto& tx) { tx.truncate("dbo.t"); });
  commit([](auto& tx) { tx.drop_table("dbo.u"); });
  db().log_backup();
  options.settings.on_truncate = OnDdl::stop;
  EXPECT_THAT(failure(), HasSubstr("stopped before the TRUNCATE of dbo.t"));
  EXPECT_EQ(rows_of_t(), "1|a;2|b");
  options.settings.on_truncate = options.settings.on_drop = OnDdl::hold;
  run();
  EXPECT_EQ(sql("SELECT count(*) FROM t, u"), "2");
  EXPECT_THAT(warnings.all, HasSubstr("held back the DROP of dbo.u"));
}

TEST_P(Tasks, AStopInsideATransactionKeepsTheWholeOnesBeforeIt) {
  start_with({"a"});
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  commit([](auto& tx) {
    tx.insert("dbo.t", {3, "c"});
    tx.truncate("dbo.t");
  });
  db().log_backup();
  options.settings.on_truncate = OnDdl::stop;
  EXPECT_THAT(failure(), HasSubstr("stopped before the TRUNCATE"));
  EXPECT_EQ(rows_of_t(), "1|a;2|b");
}

TEST_P(Tasks, ATruncateDoesNotTakeRowsThatWereKept) {
  start_with({"a"});
  commit([](auto& tx) { tx.truncate("dbo.t"); });
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  db().log_backup();
  sql("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)");
  sql("INSERT INTO t VALUES (7, 'theirs')");
  options.settings.sql.prepare = Prepare::keep;
  EXPECT_THAT(failure(), HasSubstr("--on-truncate hold"));
  EXPECT_EQ(rows_of_t(), "1|a;7|theirs");
  sql("DELETE FROM t");
  run();
  EXPECT_EQ(rows_of_t(), "2|b");
}

TEST_P(Tasks, AHeldTableIsNotOverwrittenByItsReplacement) {
  start_with({"a"});
  commit([](auto& tx) { tx.redesign("dbo.t", {.name = "x", .type = "int"}, 1); });
  db().log_backup();
  options.settings.on_drop = OnDdl::hold;
  EXPECT_THAT(failure(), HasSubstr("rename or drop that"));
  sql("ALTER TABLE t RENAME TO kept");
  run();
  EXPECT_EQ(sql("SELECT * FROM kept, t"), "1|a|1||a");
}

TEST_P(Tasks, ResumesAfterASelectedTableIsDropped) {
  add_table_u();
  start_with({"a"});
  options.decode.tables = {"t", "typo"};
  EXPECT_THAT(failure(), HasSubstr("typo"));
  options.decode.tables = {"t", "u"};
  commit([](auto& tx) { tx.drop_table("dbo.u"); });
  catch_up();
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|a;2|b");
  EXPECT_EQ(differences(), "");
}

TEST_P(Tasks, WhatPrecedesAGapIsApplied) {
  start_with({"a"});
  std::vector<std::string> logs;
  for (int id = 2; id <= 4; ++id) {
    commit([&](auto& tx) { tx.insert("dbo.t", {id, "x"}); });
    logs.push_back(db().log_backup().paths[0]);
    if (id == 2) {
      run();
    }
  }
  commit([](auto& tx) { tx.remove("dbo.t", 0); });
  db().log_backup();
  std::filesystem::remove(logs[2]);
  EXPECT_THAT(failure(), HasSubstr("is missing"));
  EXPECT_EQ(rows_of_t(), "1|a;2|x;3|x");
}

TEST_P(Tasks, AnExpressionThatNeverEndsIsStopped) {
  start_with({"a"});
  map("", rule("column", "add-column", "%", R"json(,"value":"e","data-type":{"type":"int8"},
      "expression":"WITH r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT count(*) FROM r")json"));
  EXPECT_THAT(failure(), HasSubstr("an expression failed"));
}

// As Kafka and files do, it takes commits and keeps them for a later sync(), which never works.
class StalledTarget : public Target {
 public:
  Ledger peek() override { return {}; }
  Ledger open() override { return {}; }
  void begin_load(const Table&, bool) override {}
  void load(const LoadSlice&, unsigned) override {}
  void apply(const ChangeRun&) override { has_changes_ = true; }
  bool restructure(const ChangeRun&) override { return true; }
  bool wants_commit(double) const override { return false; }
  void commit(const Ledger&) override {}
  void sync() override {
    if (has_changes_) {
      throw ConnectionLost("planted");
    }
  }

 private:
  bool has_changes_ = false;
};

TEST_P(Tasks, RetriesEndWhenEveryAttemptLosesItsProgress) {
  start_with({"a"});
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b"}); });
  db().log_backup();
  options.settings.retry_seconds = 0.05;
  int attempts = 0;
  options.open = [&](const TargetOptions&, const Services&) {
    if (++attempts == 10) {
      throw Error("it goes on for ever");
    }
    return std::make_unique<StalledTarget>();
  };
  EXPECT_EQ(failure(), "planted");
}

TEST_P(Tasks, ASuspendedTableWaitsForAReload) {
  start_with({"a"});
  run();
  sql("DELETE FROM t");
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "b"); });
  options.settings.sql.errors.update = OnError::suspend;
  catch_up();
  commit([](auto& tx) { tx.insert("dbo.t", {2, "c"}); });
  EXPECT_THAT(catch_up().suspended, testing::ElementsAre("dbo.t"));
  EXPECT_EQ(rows_of_t(), "");
  options.reload = {"t"};
  const TaskStatus status = run();
  EXPECT_EQ(status.rejected_rows() + status.suspended.size(), 0);
  EXPECT_EQ(rows_of_t(), "1|b;2|c");
}

TEST_P(Tasks, TablesCanSwapNames) {
  add_table_u();
  start_with({"a"});
  commit([](auto& tx) {
    tx.rename_table("dbo.t", "x");
    tx.rename_table("dbo.u", "t");
    tx.rename_table("dbo.x", "u");
  });
  catch_up();
  EXPECT_EQ(sql("SELECT * FROM t, u"), "1|1|a");
}

TEST_P(Tasks, RowsMoveIntoAndOutOfAFilter) {
  start_with({"5.00", "15.00", "16.00", nullptr}, "decimal(5,2)");
  commit([](auto& tx) {
    tx.set("dbo.t", 0, "v", "10.00");
    tx.set("dbo.t", 1, "v", "20.01");
  });
  map(R"(,"filters":[{"column-name":"v","filter-conditions":[{"filter-operator":"null"},
         {"filter-operator":"between","start-value":"10","end-value":"20"}]}])");
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|10.00;3|16.00;4|");
  EXPECT_EQ(differences(), "");
}

TEST_P(Tasks, TransformationsReshapeLoadAndChanges) {
  start_with({"7"});
  commit([](auto& tx) { tx.set("dbo.t", tx.insert("dbo.t", {2, "8"}), "v", "9"); });
  const std::string text = R"(,"data-type":{"type":"string","length":20})";
  map("", rule("table", "add-prefix", "%", R"(,"value":"my_")") +
              rule("column", "change-data-type", "v",
                   R"(,"data-type":{"type":"numeric","precision":5,"scale":1})") +
              rule("column", "rename", "v", R"(,"value":"w")") +
              rule("column", "add-column", "%",
                   R"(,"value":"e","expression":"$AR_M_SOURCE_TABLE_NAME || $id")" + text) +
              rule("column", "add-column", "%",
                   R"(,"value":"op","expression":"$AR_H_OPERATION")" + text));
  catch_up();
  EXPECT_EQ(sql("SELECT id, w, e, op FROM my_t ORDER BY 1"), "1|7.0|t1|INSERT;2|9.0|t2|UPDATE");
  EXPECT_EQ(differences(), "");
  commit([](auto& tx) { tx.set("dbo.t", 0, "v", "1.25"); });
  db().log_backup();
  EXPECT_THAT(failure(), HasSubstr("id=1: column w"));
}

TEST_P(Tasks, FollowWaitsForHalfCopiedFilesAndGaps) {
  namespace fs = std::filesystem;
  start_with({"a"});
  std::vector<std::string> logs;
  for (int id = 2; id <= 4; ++id) {
    commit([&](auto& tx) { tx.insert("dbo.t", {id, "x"}); });
    logs.push_back(db().log_backup().paths[0]);
  }
  const auto held = [&](size_t i) { return fmt::format("{}/{}", scratch.path(), i); };
  fs::rename(logs[1], held(1));
  fs::copy(logs[0], held(0));
  fs::resize_file(logs[0], fs::file_size(logs[0]) / 2);

  std::atomic<bool> stop = false;
  options.follow = {true, 0.01, &stop};
  std::vector<std::string> seen;
  options.report = [&](const TaskStatus& status) {
    if (!status.loaded() || (!seen.empty() && seen.back() == sql("SELECT count(*) FROM t"))) {
      return;
    }
    seen.push_back(sql("SELECT count(*) FROM t"));
    stop = seen.size() == 3;
    if (!stop) {
      fs::rename(held(seen.size() - 1), logs[seen.size() - 1]);
    }
  };
  Source input({.paths = {backups.path()}, .follow = true}, warnings);
  replay(input, options);
  EXPECT_THAT(seen, testing::ElementsAre("1", "2", "4"));
  EXPECT_THAT(warnings.all, HasSubstr(fs::path(logs[2]).filename().string()));
}

TEST_P(Tasks, FollowingAndItsStateOutliveTheFirstBase) {
  start_with({"a", "b"});
  const auto expire_all_but = [&](const std::string& kept) {
    for (const auto& file : std::filesystem::directory_iterator(backups.path())) {
      if (file.path() != kept && file.path().extension() != ".jsonl") {
        std::filesystem::remove(file);
      }
    }
  };
  testdata::Transaction long_one = db().begin();
  long_one.set("dbo.t", 0, "v", "long");
  db().log_backup();
  std::string newer;
  std::atomic<bool> stop = false;
  options.follow = {true, 0.01, &stop};
  options.report = [&](const TaskStatus& status) {
    if (status.loaded() && status.lag->caught_up && newer.empty()) {
      newer = db().full_backup().paths[0];
      commit([](auto& tx) { tx.insert("dbo.t", {3, "c"}); });
      db().log_backup();
    } else if (status.loaded() && status.tables[0].inserts == 1) {
      stop = true;
    }
  };
  const SourceOptions input = {
      .paths = {backups.path()}, .follow = true, .state_folder = scratch.path()};
  {
    Source following(input, warnings);
    replay(following, options);
  }
  expire_all_but(newer);
  long_one.commit();
  db().log_backup();
  options = {.target = options.target};
  Source restarted(input, warnings);
  replay(restarted, options);
  EXPECT_EQ(rows_of_t(), "1|long;2|b;3|c");
}

INSTANTIATE_TEST_SUITE_P(Replay, Tasks, testing::Values("sqlite"), kind_as_name);

}  // namespace
}  // namespace trnkit
