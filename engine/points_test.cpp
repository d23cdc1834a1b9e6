#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "engine/commit_finder.hpp"
#include "engine/scripted_database_test.hpp"
#include "lsn/point.hpp"

namespace trnkit {
namespace {

using testdata::Outcome;
using testing::HasSubstr;
using testing::ThrowsMessage;

TypedTime instant_of(const Outcome& commit) { return parse_time(to_utc_string(commit.time)); }

// Commits every few minutes through the night on which Paris sets its clocks back at 01:00 UTC.
void check_night_of_the_change(int release, int commits_per_backup, const std::string& timezone) {
  ScriptedDatabase script(
      {.release = release, .zone = "Europe/Paris", .start = "2026-10-24T22:00:00Z"});
  script.db.full_backup();
  std::vector<Outcome> commits;
  for (int i = 1; i <= 60; ++i) {
    script.db.advance_clock(310);
    commits.push_back(script.commit_a_row());
    if (i % commits_per_backup == 0) {
      script.db.log_backup();
    }
  }
  const auto source = script.open({.timezone = timezone});
  for (size_t i = 1; i + 1 < commits.size(); ++i) {
    const FoundCommit expected{commits[i].lsn, commits[i].time};
    ASSERT_EQ(source->commits().at(instant_of(commits[i]), Relation::le), expected) << i;
    ASSERT_EQ(source->commits().at(instant_of(commits[i]), Relation::ge), expected) << i;
    ASSERT_EQ(source->commits().at_or_before(commits[i + 1].begin_lsn), expected) << i;
  }
  EXPECT_THAT([&] { source->resolve({.until = "2026-10-25 02:30"}); },
              ThrowsMessage<UsageError>(HasSubstr("02:30:00+02:00 or 2026-10-25T02:30:00+01:00")));
  EXPECT_EQ(source->resolve({.until = "2026-10-25 03:01"}).end,
            source->resolve({.until = "2026-10-25 02:01Z"}).end);
}

TEST(Points, FollowDaylightSavingByTheLogBlocks) { check_night_of_the_change(2022, 60, ""); }
TEST(Points, FollowDaylightSavingByFrequentHeaders) { check_night_of_the_change(2016, 3, ""); }
TEST(Points, FollowDaylightSavingByTheStepBack) { check_night_of_the_change(2016, 60, ""); }
TEST(Points, FollowDaylightSavingByANamedZone) {
  check_night_of_the_change(2016, 60, "Europe/Paris");
}

// Three log backups with two commits each, a minute apart. The third commit is marked.
struct ThreeBackups : ScriptedDatabase {
  ThreeBackups() {
    db.full_backup();
    for (int i = 0; i < 6; ++i) {
      db.advance_clock(60);
      commits.push_back(commit_a_row({.name = "release", .marked = i == 2 || i == 4}));
      if (i % 2 == 1) {
        db.advance_clock(10);
        logs.push_back(db.log_backup());
      }
    }
  }

  std::string time(size_t commit) const { return to_string(commits[commit].time); }

  std::vector<Outcome> commits;
  std::vector<testdata::BackupFiles> logs;
};

TEST(Points, BothEndsOfAWindowAreIncluded) {
  ThreeBackups chain;
  const auto source = chain.open();
  const Lsn third = chain.commits[2].lsn;
  for (const std::string& point : {to_string(third), chain.time(2), std::string("mark:release")}) {
    const CommitRange range = source->resolve({point, point});
    EXPECT_EQ(range.from, third) << point;
    EXPECT_GT(range.end, third) << point;
    EXPECT_LE(range.end, chain.commits[3].lsn) << point;
  }
  const std::string checkpoint = checkpoint_text(third.successor());
  EXPECT_EQ(source->resolve({.from = checkpoint}).from, third.successor());
  EXPECT_EQ(source->resolve({.until = checkpoint}).end, third.successor());
  EXPECT_THROW(source->resolve({chain.time(4), chain.time(1)}), UsageError);
  EXPECT_THAT([&] { source->resolve({.until = "mark:other"}); },
              ThrowsMessage<InputError>(HasSubstr("it has release")));
}

TEST(Points, TheLogReachesAsFarAsItsLastBackupAndNoFurther) {
  ThreeBackups chain;
  const auto source = chain.open();
  const Lsn end = chain.logs[2].last_lsn;
  EXPECT_EQ(source->resolve({.until = "2026-03-14 09:06:25"}).end, end);
  EXPECT_EQ(source->resolve({.until = to_string(end)}).end, end);
  EXPECT_THROW(source->resolve({.until = "2026-03-14 09:07"}), BeyondLog);
  EXPECT_THROW(source->resolve({.until = to_string(end.successor())}), BeyondLog);
  const auto later = chain.open({.paths = chain.logs[1].paths});
  EXPECT_THROW(later->resolve({.from = chain.time(0)}), InputError);
  EXPECT_THROW(later->resolve({.from = to_string(chain.commits[0].lsn)}), InputError);
}

TEST(Points, AGapSpoilsOnlyTheTimesInIt) {
  ThreeBackups chain;
  std::filesystem::remove(chain.logs[1].paths[0]);
  const auto source = chain.open();
  EXPECT_EQ(source->resolve({.until = chain.time(0)}).end, chain.commits[1].lsn);
  EXPECT_EQ(source->resolve({.from = chain.time(5)}).from, chain.commits[5].lsn);
  EXPECT_THROW(source->commits().at(parse_time(chain.time(2)), Relation::le), InputError);
  EXPECT_THROW(source->commits().at(parse_time(chain.time(4)), Relation::lt), InputError);
  EXPECT_THROW(source->commits().at_or_before(chain.commits[2].lsn), InputError);
}

// How much of the log a new process reads to build its index.
size_t chunks_to_index(ThreeBackups& chain) {
  chain.chunks_read = 0;
  EXPECT_EQ(chain.open()->resolve({.from = chain.time(3)}).from, chain.commits[3].lsn);
  return chain.chunks_read;
}

TEST(IndexCache, IsPrivateAndSparesTheSecondCallItsScan) {
  namespace fs = std::filesystem;
  ThreeBackups chain;
  EXPECT_GT(chunks_to_index(chain), 0);
  EXPECT_EQ(chunks_to_index(chain), 0);
  const fs::path folder = fs::path(chain.cache.path()) / "trnkit/index";
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST(IndexCache, IsMadeAnewIfItIsDamagedOrTheBackupIsReplaced) {
  namespace fs = std::filesystem;
  ThreeBackups chain;
  const size_t everything = chunks_to_index(chain);
  for (const auto& entry : fs::directory_iterator(chain.cache.path() + "/trnkit/index")) {
    std::fstream(entry.path()).seekp(-20, std::ios::end) << "damage";
  }
  EXPECT_EQ(chunks_to_index(chain), everything);
  const std::string path = chain.logs[1].paths[0];
  fs::copy_file(path, path + ".new");
  fs::last_write_time(path + ".new", fs::last_write_time(path));
  fs::rename(path + ".new", path);
  EXPECT_THAT(chunks_to_index(chain), testing::AllOf(testing::Gt(0), testing::Lt(everything)));
}

TEST(IndexCache, IsDoneWithoutIfItCannotBeWritten) {
  ThreeBackups chain;
  std::ofstream(chain.cache.path() + "/trnkit") << "in the way";
  EXPECT_GT(chunks_to_index(chain), 0);
  EXPECT_GT(chunks_to_index(chain), 0);
}

// As a new process would ask. `headers_read` counts the files that it surveys.
struct Lookup : Observer {
  Lookup(ThreeBackups& chain, const std::string& time, SourceOptions options = {}) {
    options.paths = {chain.backups.path()};
    found = CommitFinder(options, *this).commits().at(parse_time(time), Relation::le);
  }

  void progress(std::string_view activity, u64 /*done*/, u64 /*total*/) override {
    headers_read += activity == "reading headers" ? 1 : 0;
  }
  void warn(std::string_view message) override { warnings += message; }

  FoundCommit found;
  size_t headers_read = 0;
  std::string warnings;
};

TEST(CommitFinder, SurveysAnUnchangedInputOnlyOnce) {
  ThreeBackups chain;
  EXPECT_GE(Lookup(chain, chain.time(0)).headers_read, 4);
  for (size_t i = 0; i < chain.commits.size(); ++i) {
    const Lookup later(chain, chain.time(i));
    EXPECT_EQ(later.found, (FoundCommit{chain.commits[i].lsn, chain.commits[i].time}));
    EXPECT_EQ(later.headers_read, 0);
  }
}

TEST(CommitFinder, NoticesBackupsThatComeAndGo) {
  ThreeBackups chain;
  EXPECT_EQ(Lookup(chain, chain.time(2)).found.lsn, chain.commits[2].lsn);
  chain.db.advance_clock(60);
  chain.commits.push_back(chain.commit_a_row());
  chain.db.log_backup();
  EXPECT_EQ(Lookup(chain, chain.time(6)).found.lsn, chain.commits[6].lsn);
  std::filesystem::remove(chain.logs[1].paths[0]);
  EXPECT_THAT([&] { Lookup(chain, chain.time(2)); },
              ThrowsMessage<InputError>(HasSubstr("is outside the log")));
}

TEST(CommitFinder, KeepsZonesApart) {
  ThreeBackups chain;
  EXPECT_EQ(Lookup(chain, chain.time(2)).found.time, chain.commits[2].time);
  const std::string local = to_string(CommitTime{chain.commits[2].time.local});
  EXPECT_EQ(Lookup(chain, local, {.timezone = "+05:30"}).found.time.offset, 330);
}

TEST(CommitFinder, WarnsEveryTime) {
  ThreeBackups chain;
  std::ofstream(chain.backups.path() + "/stray.trn") << "no backup";
  EXPECT_THAT(Lookup(chain, chain.time(2)).warnings, HasSubstr("stray.trn"));
  EXPECT_THAT(Lookup(chain, chain.time(2)).warnings, HasSubstr("stray.trn"));
}

TEST(Points, AreFoundAcrossThePartsOfALongVlf) {
  ScriptedDatabase script({.vlf_size = 64 << 20});
  script.db.full_backup();
  std::vector<Outcome> commits;
  for (int i = 0; i < 60; ++i) {
    script.db.advance_clock(1);
    testdata::Transaction transaction = script.db.begin();
    for (int row = 0; row < 350; ++row) {
      script.add_row(transaction);
    }
    commits.push_back(transaction.commit());
  }
  script.db.log_backup();
  const auto source = script.open();
  ASSERT_GT(source->log_pieces().at(0).segments.back().size, 16 << 20);
  for (const Outcome& commit : commits) {
    EXPECT_EQ(source->commits().at(instant_of(commit), Relation::le).lsn, commit.lsn);
  }
  EXPECT_EQ(script.warnings, "");
}

}  // namespace
}  // namespace trnkit
