// Each SQL target stores a value exactly, or the run stops and names the way on.
#include "engine/replay_test.hpp"

namespace trnkit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class TargetValues : public ReplayFixture {};

TEST_P(TargetValues, ValuesLoseNothing) {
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
TEST_P(TargetValues, TheServerReadsEachTypeAsTheSourceHadIt) {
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

TEST_P(TargetValues, ShapesKeepTheirSridAndAxes) {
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

TEST_P(TargetValues, TextDoesNotGoIntoAColumnThatReadsItAsANumber) {
  start_with({"007"});
  sql("CREATE TABLE t (id int PRIMARY KEY, v int)");
  EXPECT_THAT(failure(), HasSubstr("column v is"));
}

TEST_P(TargetValues, NulInTextIsKeptOrRefused) {
  start_with({std::string("a\0b", 3)});
  if (is("postgresql")) {
    EXPECT_THAT(failure(), AllOf(HasSubstr("id=1"), HasSubstr("column v"), HasSubstr("--nul")));
    options.settings.sql.values.replacements[{'\0'}] = " ";
  }
  run();
  EXPECT_EQ(sql("SELECT v FROM t"), is("postgresql") ? "a b" : std::string("a\0b", 3));
}

INSTANTIATE_TEST_SUITE_P(Replay, TargetValues, every_sql_target(), kind_as_name);

// SQLite enforces no length or precision.
class ServerValues : public ReplayFixture {};

TEST_P(ServerValues, AValueThatDoesNotFitNamesTheWayOn) {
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

INSTANTIATE_TEST_SUITE_P(Replay, ServerValues, testing::Values("postgresql", "mariadb", "mysql"),
                         kind_as_name);

class SqliteValues : public ReplayFixture {};

TEST_P(SqliteValues, AColumnThatWouldRoundDecimalsNamesTheWayOn) {
  start_with({"1.10"}, "decimal(9,2)");
  sql("CREATE TABLE t (id int, v decimal(9,2))");
  EXPECT_THAT(failure(), HasSubstr("declare it TEXT"));
}

INSTANTIATE_TEST_SUITE_P(Replay, SqliteValues, testing::Values("sqlite"), kind_as_name);

class PostgresqlValues : public ReplayFixture {};

TEST_P(PostgresqlValues, ADatabaseThatCountsBytesCutsNoText) {
  const std::string name = options.target.url.substr(options.target.url.rfind('/') + 1) + "_ascii";
  sql("CREATE DATABASE " + name + " ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0");
  options.target.url += "_ascii";
  start_with({"a"}, "nvarchar(4)");
  commit([](auto& tx) { tx.insert("dbo.t", {2, "éééé"}); });
  catch_up();
  EXPECT_EQ(rows_of_t(), "1|a;2|éééé");
}

INSTANTIATE_TEST_SUITE_P(Replay, PostgresqlValues, testing::Values("postgresql"), kind_as_name);

class MysqlValues : public ReplayFixture {};

TEST_P(MysqlValues, TrailingSpacesThatACharColumnWouldDropStopTheRun) {
  start_with({"a"});
  sql("CREATE TABLE t (id int PRIMARY KEY, v char(20))");
  run();
  EXPECT_EQ(differences(), "");
  commit([](auto& tx) { tx.insert("dbo.t", {2, "b "}); });
  db().log_backup();
  EXPECT_THAT(failure(), AllOf(HasSubstr("id=2"), HasSubstr("trailing spaces")));
}

INSTANTIATE_TEST_SUITE_P(Replay, MysqlValues, testing::Values("mariadb", "mysql"), kind_as_name);

}  // namespace
}  // namespace trnkit
