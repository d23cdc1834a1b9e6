#include "testdata/database.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/test_support.hpp"
#include "testdata/workloads.hpp"

namespace trnkit::testdata {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class ScriptedDatabase : public testing::Test {
 protected:
  ScriptedDatabase() {
    db_.create_table({.name = "t", .columns = {{"id", "int"}, {"price", "money"}}, .key = {"id"}});
    Transaction load = db_.begin();
    load.insert("t", {1, "12.5"});
    load.commit();
    db_.full_backup();
  }

  std::string expected() {
    db_.log_backup();
    return content_of(folder_.path() + "/expected.jsonl");
  }

  TempFolder folder_;
  Database db_{folder_.path()};
};

TEST_F(ScriptedDatabase, ExpectsOnlyWhatSurvivesASavepoint) {
  Transaction transaction = db_.begin();
  transaction.set("t", 0, "price", nullptr);
  const size_t point = transaction.savepoint();
  transaction.insert("t", {2, "1"});
  transaction.roll_back_to(point);
  transaction.commit();
  EXPECT_THAT(expected(),
              HasSubstr(R"("before":{"id":1,"price":"12.5000"},"after":{"id":1,"price":null})"));
  EXPECT_THAT(expected(), Not(HasSubstr("insert")));
}

TEST_F(ScriptedDatabase, CommittedRowsLeaveOutOpenWorkAndOpenDdl) {
  Transaction transaction = db_.begin();
  transaction.remove("t", 0);
  transaction.add_column("t", {"note", "varchar(9)"});
  transaction.insert("t", {2, "1", "new"});
  EXPECT_THAT(db_.committed_rows().at("dbo.t"), ElementsAre(R"({"id":1,"price":"12.5000"})"));
  transaction.commit();
  EXPECT_THAT(db_.committed_rows().at("dbo.t"),
              ElementsAre(R"({"id":2,"price":"1.0000","note":"new"})"));
}

TEST_F(ScriptedDatabase, RefusesWhatAServerWouldBlockOrReject) {
  Transaction holder = db_.begin();
  Transaction other = db_.begin();
  holder.set("t", 0, "price", "1");
  EXPECT_THROW(other.remove("t", 0), Error);
  EXPECT_THROW(other.truncate("t"), Error);
  EXPECT_THROW(holder.insert("t", {1, "2"}), Error);
  EXPECT_THROW(holder.insert("t", {nullptr, "2"}), Error);
  EXPECT_THROW(holder.insert("t", {3, "0.12345"}), Error);
}

TEST(Workloads, ASeedAlwaysGivesTheSameFiles) {
  const auto last_log = [](u64 seed) {
    const TempFolder folder;
    const WorkloadOptions options{
        .name = "random", .changes = 100, .rows = 20, .server = {.seed = seed}};
    return content_of(generate(folder.path(), options).logs.back().paths[0]);
  };
  EXPECT_TRUE(last_log(5) == last_log(5));
  EXPECT_FALSE(last_log(5) == last_log(6));
}

TEST(Workloads, OrdersHasExactlyTheChangesAskedFor) {
  const TempFolder folder;
  const Generated made = generate(folder.path(), {.name = "orders", .changes = 505, .rows = 100});
  EXPECT_EQ(std::ranges::count(content_of(made.expected), '\n'), 505);
}

}  // namespace
}  // namespace trnkit::testdata
