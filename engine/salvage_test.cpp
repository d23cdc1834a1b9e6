// Damaged input: what is delivered before it stops a run, and what salvage gets from beyond it.
#include "engine/salvage.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "engine/lines_test.hpp"
#include "engine/scripted_database_test.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

// A base with t = {1,a}, and three log backups. The second holds 2,LOST between 3,c and 4,d.
class Damage : public testing::Test, public ScriptedDatabase {
 protected:
  Damage() {
    db.create_table(
        {.name = "dbo.u", .columns = {{"id", "int"}, {"v", "varchar(9)"}}, .key = {"id"}});
    insert("dbo.t", {1, "a"});
    insert("dbo.u", {1, "BASE"});
    full_ = db.full_backup();
    insert("dbo.t", {0, "early"});
    logs_.push_back(db.log_backup());
    insert("dbo.u", {3, "c"});
    lost_ = insert("dbo.t", {2, "LOST"});
    insert("dbo.u", {4, "d"});
    logs_.push_back(db.log_backup());
    set_first_row("z");
    logs_.push_back(db.log_backup());
  }

  testdata::Outcome insert(const std::string& table, testdata::Row row) {
    testdata::Transaction transaction = db.begin();
    transaction.insert(table, std::move(row));
    return transaction.commit();
  }

  void set_first_row(const char* value) {
    testdata::Transaction transaction = db.begin();
    transaction.set("dbo.t", 0, "v", value);
    transaction.commit();
  }

  static size_t offset_of(const std::string& text, const testdata::BackupFiles& files) {
    return (std::ostringstream() << std::ifstream(files.paths[0]).rdbuf()).str().rfind(text);
  }

  static void spoil(const std::string& text, const testdata::BackupFiles& files) {
    std::fstream file(files.paths[0]);
    file.seekp(static_cast<i64>(offset_of(text, files))) << '?';
  }

  // What a plain run gives before it stops.
  TextLines delivered(CommitRange range = {}) {
    TextLines lines;
    const auto source = open();
    ChangeStream stream = source->changes(range, {});
    try {
      while (const std::optional<ChangeBatch> batch = stream.next()) {
        std::ranges::transform(batch->changes, std::back_inserter(lines), change_line);
      }
      ADD_FAILURE() << "the stream ended as if it were whole";
    } catch (const InputError& error) {
      failure_ = error.what();
    }
    return lines;
  }

  TextLines salvaged_changes() {
    const auto source = open();
    Salvage salvage(*source, {});
    TextLines lines;
    for (const auto next = salvage.changes({}); const std::optional<ChangeBatch> batch = next();) {
      std::ranges::transform(batch->changes, std::back_inserter(lines), change_line);
    }
    losses_ = salvage.losses();
    return lines;
  }

  TextLines salvaged_rows(const std::string& table) {
    const auto source = open();
    Salvage salvage(*source, {.tables = {table}});
    Snapshot snapshot = salvage.snapshot({});
    const auto scan = salvage.scan(snapshot, *snapshot.tables().at(0));
    TextLines lines;
    for (size_t part = 0; part < scan->parts(); ++part) {
      std::ranges::transform(scan->read(part).changes, std::back_inserter(lines), change_line);
    }
    losses_ = salvage.losses();
    return lines;
  }

  testdata::BackupFiles full_;
  std::vector<testdata::BackupFiles> logs_;
  testdata::Outcome lost_;
  std::string failure_;
  Losses losses_;
};

TEST_F(Damage, IntactInputLosesNothing) {
  EXPECT_EQ(salvaged_changes(), change_lines(open()->changes({}, {})));
  EXPECT_TRUE(losses_.empty());
}

TEST_F(Damage, ADamagedBlockCostsItsOwnChangesAndTheRowsOfItsPages) {
  spoil("LOST", logs_[1]);
  EXPECT_THAT(delivered(), ElementsAre("t +0,early", "u +3,c"));
  EXPECT_THAT(failure_, HasSubstr(logs_[1].paths[0]));
  EXPECT_THAT(salvaged_changes(), ElementsAre("t +0,early", "u +3,c", "u +4,d", "t 1,?>1,?"));
  ASSERT_EQ(losses_.ranges.size(), 1);
  EXPECT_EQ(losses_.ranges[0].from, lost_.begin_lsn);
  EXPECT_EQ(losses_.ranges[0].to, (Lsn{lost_.lsn.vlf, lost_.lsn.block + 1, 1}));
  EXPECT_THAT(losses_.tables, ElementsAre(Key("dbo.t")));
  EXPECT_THAT(salvaged_rows("u"), ElementsAre("u +1,BASE", "u +3,c", "u +4,d"));
}

TEST_F(Damage, ABaseAfterAGapMakesRowsWholeAgain) {
  const testdata::BackupFiles later = db.full_backup();
  set_first_row("last");
  db.log_backup();
  std::filesystem::remove(logs_[1].paths[0]);
  EXPECT_THAT(salvaged_changes(), ElementsAre("t +0,early", "t 1,?>1,?", "t 1,z>1,last"));
  ASSERT_EQ(losses_.ranges.size(), 1);
  EXPECT_EQ(losses_.ranges[0].from, logs_[1].first_lsn);
  EXPECT_EQ(losses_.ranges[0].to, logs_[1].last_lsn);
  std::filesystem::remove(later.paths[0]);
  EXPECT_THAT(delivered(), ElementsAre("t +0,early"));
  EXPECT_THAT(failure_, HasSubstr("there is a gap between"));
}

TEST_F(Damage, ALogBackupThatIsCutShortGivesTheBlocksThatItHas) {
  std::filesystem::remove(logs_[2].paths[0]);
  std::filesystem::resize_file(logs_[1].paths[0], offset_of("LOST", logs_[1]));
  EXPECT_THAT(delivered(), ElementsAre("t +0,early", "u +3,c"));
  EXPECT_THAT(failure_, HasSubstr("is cut short"));
  EXPECT_THAT(salvaged_changes(), ElementsAre("t +0,early", "u +3,c"));
  ASSERT_EQ(losses_.ranges.size(), 1);
  EXPECT_EQ(losses_.ranges[0].from, lost_.begin_lsn);
  EXPECT_EQ(losses_.ranges[0].to, logs_[1].last_lsn);
}

TEST_F(Damage, AStartInsideALogBackupThatIsCutShortGivesTheRestOfIt) {
  std::filesystem::resize_file(logs_[1].paths[0], offset_of("LOST", logs_[1]));
  EXPECT_THAT(delivered({logs_[1].first_lsn.successor()}), ElementsAre("u +3,c"));
}

TEST_F(Damage, ALogBackupThatIsCutShortAfterTheBaseWithinItGivesWhatFollowsTheBase) {
  std::filesystem::remove_all(full_.paths[0]);
  const testdata::BackupFiles base = db.full_backup();
  insert("dbo.u", {5, "e"});
  insert("dbo.u", {6, "GONE"});
  const testdata::BackupFiles last = db.log_backup();
  std::filesystem::resize_file(last.paths[0], offset_of("GONE", last));
  EXPECT_THAT(delivered(), ElementsAre("u +5,e"));
  EXPECT_THAT(row_lines(open()->snapshot(base.last_lsn, {.tables = {"u"}})),
              ElementsAre("u +1,BASE", "u +3,c", "u +4,d"));
}

TEST_F(Damage, ADamagedPageCostsOnlyTheRowsThatTheLogDoesNotSpellOut) {
  spoil("BASE", full_);
  EXPECT_THROW(row_lines(open()->snapshot({}, {.tables = {"u"}})), InputError);
  EXPECT_THAT(salvaged_rows("u"), ElementsAre("u +3,c", "u +4,d"));
  EXPECT_THAT(losses_.tables, ElementsAre(Key("dbo.u")));
  EXPECT_THAT(losses_.others, ElementsAre(HasSubstr(full_.paths[0])));
  EXPECT_THAT(salvaged_rows("t"), ElementsAre("t +0,early", "t +1,z", "t +2,LOST"));
}

TEST_F(Damage, ATransactionWhoseCommitIsLostIsReportedButNotGiven) {
  testdata::Transaction across = db.begin();
  across.insert("dbo.u", {5, "e"});
  db.log_backup();
  across.commit();
  std::filesystem::remove(db.log_backup().paths[0]);
  set_first_row("last");
  db.log_backup();
  EXPECT_THAT(salvaged_changes(), testing::Not(testing::Contains("u +5,e")));
  EXPECT_THAT(losses_.tables, ElementsAre(testing::Pair("dbo.u", HasSubstr("was open"))));
}

TEST_F(Damage, AFileThatVanishesUnopenedIsNamed) {
  constexpr int kMoreThanStayOpen = 100;
  for (int i = 0; i < kMoreThanStayOpen; ++i) {
    db.log_backup();
  }
  const auto source = open();
  std::filesystem::remove(logs_[1].paths[0]);
  EXPECT_THAT([&] { change_lines(source->changes({}, {})); },
              testing::ThrowsMessage<InputError>(HasSubstr("cannot open " + logs_[1].paths[0])));
}

TEST(CompressedDamage, TheChunksBeforeADamagedOneAreDelivered) {
  ScriptedDatabase server({.codec = testdata::BackupCodec::xpress});
  server.db.full_backup();
  for (int i = 0; i < 120; ++i) {
    server.commit_a_row();
  }
  const std::string path = server.db.log_backup().paths[0];
  std::string bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const size_t last_chunk = bytes.rfind("\x21\x80");  // compressed, and 128 sectors long
  bytes.at(last_chunk + 40) ^= 1;
  std::ofstream(path) << bytes;
  const auto source = server.open();
  ChangeStream stream = source->changes({}, {});
  EXPECT_GT(stream.next()->changes.size(), 40);
  EXPECT_THAT([&] { stream.next(); },
              testing::ThrowsMessage<InputError>(HasSubstr("damaged chunk")));
}

// A log backup in two stripes, with a transaction for each of 400 rows and some 50 in each unit.
class StripedDamage : public testing::TestWithParam<testdata::BackupCodec> {
 protected:
  static constexpr int kRows = 400;

  StripedDamage() {
    server_.db.full_backup();
    for (int i = 0; i < kRows; ++i) {
      commits_.push_back(server_.commit_a_row());
    }
    stripes_ = server_.db.log_backup().paths;
  }

  // Checks that it gives exactly the transactions that lie clear of the losses, and returns them.
  std::vector<Lsn> salvaged_commits() {
    const auto source = server_.open();
    Salvage salvage(*source, {});
    std::vector<Lsn> given;
    for (const auto next = salvage.changes({}); const std::optional<ChangeBatch> batch = next();) {
      std::ranges::transform(batch->commits, std::back_inserter(given), &Commit::lsn);
    }
    for (const testdata::Outcome& commit : commits_) {
      const auto overlaps = [&](const LostRange& lost) {
        return lost.from <= commit.lsn && commit.begin_lsn < lost.to;
      };
      if (std::ranges::none_of(salvage.losses().ranges, overlaps)) {
        EXPECT_THAT(given, testing::Contains(commit.lsn));
      }
    }
    EXPECT_LT(given.size(), kRows);
    return given;
  }

  size_t commits_before_the_error() {
    const auto source = server_.open();
    size_t count = 0;
    EXPECT_THAT(
        [&] {
          for (ChangeStream stream = source->changes({}, {}); const auto batch = stream.next();) {
            for (const Commit& commit : batch->commits) {
              EXPECT_EQ(commit.lsn, commits_.at(count++).lsn);
            }
          }
        },
        testing::Throws<InputError>());
    return count;
  }

  ScriptedDatabase server_{{.stripes = 2, .codec = GetParam()}};
  std::vector<testdata::Outcome> commits_;
  std::vector<std::string> stripes_;
};

TEST_P(StripedDamage, AStripeThatIsCutShortCostsOnlyItsOwnLaterUnits) {
  std::filesystem::resize_file(stripes_[1], std::filesystem::file_size(stripes_[1]) * 2 / 3);
  const size_t before = commits_before_the_error();
  EXPECT_GT(before, kRows / 4);
  EXPECT_GT(salvaged_commits().size(), before);
}

TEST_P(StripedDamage, AMissingStripeLeavesTheBlocksOfTheOther) {
  std::filesystem::remove(stripes_[0]);
  EXPECT_GT(salvaged_commits().size(), kRows / 4);
}

TEST_P(StripedDamage, DamageInOneUnitSparesTheUnitsAfterIt) {
  std::fstream(stripes_[0]).seekp(static_cast<i64>(std::filesystem::file_size(stripes_[0]) / 3))
      << std::string(2 * kSectorSize, '?');
  const std::vector<Lsn> given = salvaged_commits();
  EXPECT_GT(given.size(), kRows * 3 / 4);
  EXPECT_THAT(given, testing::Contains(commits_.back().lsn));
}

INSTANTIATE_TEST_SUITE_P(Codecs, StripedDamage,
                         testing::Values(testdata::BackupCodec::none,
                                         testdata::BackupCodec::xpress));

TEST_F(Damage, NothingIsDeliveredFromALaterBaseIfTheOldestMayBeUnreadable) {
  db.full_backup();
  set_first_row("last");
  db.log_backup();
  std::fstream(full_.paths[0]) << "????";
  EXPECT_THAT([&] { open()->changes({}, {}); },
              testing::ThrowsMessage<InputError>(HasSubstr(full_.paths[0])));
}

TEST_F(Damage, LinksThatLeadInACircleAreHarmless) {
  const TextLines whole = change_lines(open()->changes({}, {}));
  std::filesystem::create_directory_symlink(backups.path(), backups.path() + "/again");
  std::filesystem::create_symlink("itself", backups.path() + "/itself");
  EXPECT_EQ(change_lines(open()->changes({}, {})), whole);
  EXPECT_THAT([&] { open({.paths = {backups.path() + "/itself"}}); },
              testing::ThrowsMessage<UsageError>(HasSubstr("symbolic links")));
}

}  // namespace
}  // namespace trnkit
