#include "engine/start_point.hpp"

#include <random>
#include <set>

#include <gmock/gmock.h>

#include "engine/scripted_database_test.hpp"

namespace trnkit {
namespace {

using testdata::Outcome;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Interleaving {
  std::vector<Outcome> committed;
  std::vector<Outcome> ended;  // rolled back too
};

// Four sessions, of which the first keeps its transactions open across VLFs and backups.
Interleaving interleave(ScriptedDatabase& script, std::mt19937& random) {
  Interleaving history;
  std::array<std::optional<testdata::Transaction>, 4> sessions;
  const auto end = [&](std::optional<testdata::Transaction>& session) {
    const bool commits = random() % 5 != 0;
    history.ended.push_back(commits ? session->commit() : session->roll_back());
    if (commits) {
      history.committed.push_back(history.ended.back());
    }
    session.reset();
  };
  for (int step = 0; step < 1200; ++step) {
    const size_t number = random() % sessions.size();
    std::optional<testdata::Transaction>& session = sessions[number];
    if (!session) {
      session = script.db.begin();
    }
    script.add_row(*session);
    if (random() % (number == 0 ? 80 : 3) == 0) {
      end(session);
    }
    if (step % 250 == 0) {
      script.db.log_backup();
    }
  }
  for (auto& session : sessions) {
    if (session) {
      end(session);
    }
  }
  script.db.log_backup();
  return history;
}

TEST(StartPoint, LosesNoTransactionAndCountsThoseThatComeTwice) {
  ScriptedDatabase script({.vlf_size = 256 << 10});
  script.db.full_backup();
  std::mt19937 random(7);
  const Interleaving history = interleave(script, random);
  const auto source = script.open();
  for (int i = 0; i < 40; ++i) {
    const Lsn cut = history.ended[random() % history.ended.size()].lsn;
    const StartPoint point = find_start_point(*source, cut);
    u64 repeated = 0;
    for (const Outcome& commit : history.committed) {
      const bool is_captured = commit.begin_lsn >= point.start;
      ASSERT_TRUE(is_captured || commit.lsn < cut) << to_string(cut);
      repeated += is_captured && commit.lsn < cut ? 1 : 0;
    }
    std::set<Lsn> open;
    for (const Outcome& transaction : history.ended) {
      if (transaction.begin_lsn < cut && transaction.lsn >= cut) {
        open.insert(transaction.begin_lsn);
      }
    }
    EXPECT_EQ(point.repeated, repeated);
    EXPECT_EQ(point.start, *open.begin());
    EXPECT_TRUE(std::ranges::equal(point.open, open, {}, &OpenTransaction::begin_lsn));
  }
}

TEST(StartPoint, RefusesWhenAnOpenTransactionBeganBeforeTheOldestFile) {
  ScriptedDatabase script;
  script.db.full_backup();
  testdata::Transaction idle = script.db.begin();
  script.add_row(idle);
  script.db.log_backup();
  const Lsn cut = script.commit_a_row().lsn;
  const testdata::BackupFiles silent = script.db.log_backup();
  const Outcome late = idle.commit();
  const Outcome last = script.commit_a_row();
  const testdata::BackupFiles ending = script.db.log_backup();

  EXPECT_EQ(find_start_point(*script.open(), cut).start, late.begin_lsn);
  EXPECT_THAT([&] { find_start_point(*script.open({.paths = silent.paths}), cut); },
              ThrowsMessage<InputError>(HasSubstr(to_string(late.transaction))));
  const auto source = script.open({.paths = {silent.paths[0], ending.paths[0]}});
  EXPECT_THAT([&] { find_start_point(*source, cut); },
              ThrowsMessage<InputError>(HasSubstr("began at " + to_string(late.begin_lsn))));
  EXPECT_EQ(find_start_point(*source, last.lsn).start, last.begin_lsn);
}

}  // namespace
}  // namespace trnkit
