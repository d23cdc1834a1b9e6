// Names, keys, rows and ledgers that SQL Server allows, at the limits of the SQL targets.
#include <absl/cleanup/cleanup.h>

#include "engine/replay_test.hpp"

namespace trnkit {
namespace {

class TargetLimits : public ReplayFixture {};

TEST_P(TargetLimits, NamesNeverMerge) {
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

// In the name of MySQL's file, each of these characters takes five of 255 bytes.
TEST_P(TargetLimits, ALongChineseNameFits) {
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

// With their seventh digits these are 34 columns; PostgreSQL indexes 32, and MySQL 16.
TEST_P(TargetLimits, AKeyCanHaveMoreColumnsThanAnIndex) {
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
TEST_P(TargetLimits, ARowOfAThousandColumnsIsFoundWithoutAKey) {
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

TEST_P(TargetLimits, ALongComplaintIsLoggedInWholeCharacters) {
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

INSTANTIATE_TEST_SUITE_P(Replay, TargetLimits, every_sql_target(), kind_as_name);

// The others take statements of nearly 1 GB.
class MysqlLimits : public ReplayFixture {};

TEST_P(MysqlLimits, ARowBeyondMysqlsPacketIsLoggedWithoutItsValues) {
  start_with({"a", std::string(100'000, 'b')}, "varchar(max)");
  options.settings.sql.errors.too_long = OnError::log;
  options.settings.retry_seconds = 0;
  sql("SET GLOBAL max_allowed_packet = 65536");
  const absl::Cleanup restore = [&] { sql("SET GLOBAL max_allowed_packet = DEFAULT"); };
  run();
  EXPECT_EQ(rows_of_t(), "1|a");
  EXPECT_EQ(sql("SELECT row_key, row_data FROM trnkit_exceptions"), "id=2|");
}

INSTANTIATE_TEST_SUITE_P(Replay, MysqlLimits, testing::Values("mariadb", "mysql"), kind_as_name);

// One server with a packet limit shows it.
class MariadbLimits : public ReplayFixture {};

TEST_P(MariadbLimits, ALedgerBeyondMysqlsPacketIsStoredInParts) {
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

INSTANTIATE_TEST_SUITE_P(Replay, MariadbLimits, testing::Values("mariadb"), kind_as_name);

}  // namespace
}  // namespace trnkit
