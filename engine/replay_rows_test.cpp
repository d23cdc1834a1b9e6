// Each SQL target ends up with the right rows, and what keeps it from that is named.
#include "engine/replay_test.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;

class TargetRows : public ReplayFixture {};

TEST_P(TargetRows, RandomWorkloadsValidateInBothModes) {
  testdata::generate(backups.path(), {.name = "random", .changes = 300, .server = {.seed = 5}});
  options.settings.target_schema = "";
  options.settings.sql.values.replacements[{'\0'}] = "\u2400";
  in_both_modes([] {});
}

TEST_P(TargetRows, KeyShiftsSwapsAndDuplicateRowsAreRight) {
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

TEST_P(TargetRows, ValidateFindsAPlantedRowOfEachKind) {
  start_with({"a", "b", "c"});
  run();
  sql("DELETE FROM t WHERE id = 1");
  sql("UPDATE t SET v = 'b ' WHERE id = 2");
  sql("INSERT INTO t VALUES (9, 'z')");
  EXPECT_THAT(differences(), testing::MatchesRegex("D .*t id=2 v;E .*t id=9 ;M .*t id=1 "));
}

TEST_P(TargetRows, AFailingBatchIsNarrowedToItsRows) {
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

TEST_P(TargetRows, AMissingRowIsNoticedAmongUpdatesThatChangeNothing) {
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

TEST_P(TargetRows, ASecondRunnerIsRefused) {
  start_with({"a"});
  Source input = source();
  const std::unique_ptr<Target> first = open_target(options.target, input.services());
  first->open();
  options.settings.sql.timeout_seconds = 1;
  EXPECT_THAT(failure(), HasSubstr("another process is running the task"));
}

INSTANTIATE_TEST_SUITE_P(Replay, TargetRows, every_sql_target(), kind_as_name);

}  // namespace
}  // namespace trnkit
