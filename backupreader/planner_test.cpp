// Chains are planned from headers alone, so these tests make up sets with no files behind them.
// An LSN is written as its block number.
#include "backupreader/planner.hpp"

#include "backupreader/test_files.hpp"

namespace trnkit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr Lsn at(u32 block) { return {1, block, 1}; }

struct MadeUpFile : InputFile {
  explicit MadeUpFile(const std::string& name) : InputFile(name, 0) {}
  void read(u64 /*offset*/, MutableBytes /*out*/) const override { FAIL(); }
};

class Planning : public testing::Test {
 protected:
  BackupSet& add(char type, const std::string& name, u32 first, u32 end) {
    auto set = std::make_shared<BackupSet>();
    set->header = next;
    set->header.type = type;
    set->header.id[0] = findings.sets.size() + 1;
    set->header.first = at(first);
    set->header.end = at(end);
    if (type == 'D') {
      next.differential_base = set->header.id;
    }
    set->stripes = {std::make_shared<Stripe>(Stripe{std::make_shared<MadeUpFile>(name)})};
    if (first < end) {
      set->log = {{.file = name, .first = at(first), .end = at(end)}};
    }
    findings.sets.push_back(set);
    return *set;
  }
  BackupSet& full(const std::string& name, u32 end) { return add('D', name, end - 2, end); }
  BackupSet& differential(const std::string& name, u32 end) { return add('I', name, end - 2, end); }
  BackupSet& log(u32 first, u32 end) { return add('L', fmt::format("log{}", end), first, end); }

  static void spoil(BackupSet& set) {
    set.flaw = Flaw{Flaw::Kind::incomplete, set.file(), set.file() + " lacks a stripe"};
    set.log.clear();
  }
  void restore(u8 fork, u32 start) {
    next.parent_fork = std::exchange(next.fork, Guid{fork});
    next.fork_start = at(start);
  }

  Planner planner() {
    std::ranges::stable_sort(findings.sets, {}, [](const auto& set) { return set->header.end; });
    const Lineage lineage(findings);
    timeline.emplace(lineage.only_line(chosen_database, chosen_fork));
    return {*timeline, findings.unreadable, follow, warnings};
  }
  static std::string summary(const Chain& chain) {
    std::string text = chain.base->facts().name + ":";
    for (const LogSegment& segment : chain.log.segments) {
      text += fmt::format(" {}-{}", segment.first.block, segment.end.block);
    }
    return text;
  }
  std::string changes(std::optional<Lsn> from = {}, Lsn end = Lsn::max(), bool partial = false) {
    return summary(planner().for_changes(from, end, partial));
  }
  std::string rows(Lsn cut = Lsn::max()) { return summary(planner().for_snapshot(cut)); }

  SetHeader next{.database = "shop", .family = {9}, .fork = {0xa}};
  Findings findings;
  std::string chosen_database;
  std::string chosen_fork;
  bool follow = false;
  std::optional<Timeline> timeline;
  HeardWarnings heard;
  Warnings warnings{heard};
};

TEST_F(Planning, OverlapsAndEmptyLogsCountOnce) {
  full("full", 10);
  log(8, 20);
  log(20, 20);
  log(20, 25);
  log(20, 30);
  log(28, 40);
  EXPECT_EQ(changes(), "full: 8-20 20-25 25-30 30-40");
  EXPECT_EQ(heard.all, "");
}

TEST_F(Planning, ChangesStartFromTheOldestBaseAndRowsFromTheNewest) {
  full("old", 10);
  full("new", 30);
  differential("diff", 50);
  log(8, 60);
  EXPECT_EQ(changes(), "old: 8-60");
  EXPECT_EQ(changes(at(35)), "new: 8-60");
  EXPECT_EQ(changes(at(9)), "old: 8-60");
  EXPECT_EQ(rows(), "diff: 8-60");
  EXPECT_EQ(rows(at(49)), "new: 8-60");
  EXPECT_THAT([&] { rows(at(9)); }, fails_with("where the oldest base, old, ends"));
  EXPECT_THAT([&] { changes({}, at(9)); }, fails_with("where the oldest base, old, ends"));
  EXPECT_THAT([&] { changes(at(5)); }, fails_with("does not reach back"));
  EXPECT_THAT([&] { changes(at(5), Lsn::max(), true); }, fails_with("does not reach back"));
}

TEST_F(Planning, AGapStopsOnlyWhatNeedsItsLog) {
  full("full", 10);
  log(8, 20);
  log(30, 40);
  const auto names_the_gap = fails_with(
      "00000001:00000014:0001 to 00000001:0000001e:0001 is missing: there is a gap between log20 "
      "and log40");
  EXPECT_THAT([&] { changes(); }, names_the_gap);
  EXPECT_THAT([&] { changes({}, at(25)); }, names_the_gap);
  EXPECT_THAT([&] { changes(at(35)); }, names_the_gap);
  EXPECT_THAT([&] { rows(); }, names_the_gap);
  EXPECT_THAT([&] { rows(at(25)); }, names_the_gap);
  EXPECT_THAT([&] { planner().all_log({}, Lsn::max()); }, names_the_gap);
  EXPECT_THAT([&] { planner().log_from(at(15)); }, names_the_gap);
  EXPECT_EQ(changes({}, at(20)), "full: 8-20");
  EXPECT_EQ(rows(at(20)), "full: 8-20");
  EXPECT_EQ(planner().readable_log().segments.size(), 2);
}

TEST_F(Planning, ABaseBeyondAGapIsUsedWithAWarning) {
  full("old", 10);
  log(8, 20);
  full("new", 35);
  log(30, 40);
  EXPECT_EQ(changes(), "new: 30-40");
  EXPECT_THAT(heard.all, AllOf(HasSubstr("later base than old"), HasSubstr("log20 and log40")));
  EXPECT_THAT([&] { changes(at(15)); }, fails_with("gap between log20 and log40"));
  EXPECT_THAT([&] { changes(at(15), Lsn::max(), true); },
              fails_with("gap between log20 and log40"));
}

TEST_F(Planning, AFullAfterTheLastLogDoesNotHideTheChangesBeforeIt) {
  full("old", 10);
  log(8, 20);
  full("tonight", 30);
  EXPECT_EQ(changes(), "old: 8-20");
  EXPECT_THAT(heard.all, HasSubstr("before tonight was taken"));
  EXPECT_EQ(rows(), "tonight: 28-30");
  EXPECT_TRUE(timeline->gaps().empty());
}

TEST_F(Planning, BasesWithoutLogBackupsHaveNoGapsButNoChangesBetweenThemEither) {
  full("full", 10);
  differential("diff", 30);
  EXPECT_EQ(rows(), "diff: 28-30");
  EXPECT_TRUE(timeline->gaps().empty());
  EXPECT_EQ(changes(), "diff: 28-30");
  EXPECT_THAT([&] { changes(at(10)); }, fails_with("between full and diff"));
  EXPECT_THAT([&] { rows(at(20)); }, fails_with("between full and diff"));
}

TEST_F(Planning, AnUnreadableLogIsNeverSteppedOver) {
  full("old", 10);
  log(8, 20);
  spoil(log(20, 30));
  full("new", 35);
  log(30, 40);
  EXPECT_THAT([&] { changes(); }, fails_with("log30 lacks a stripe"));
  EXPECT_EQ(rows(), "new: 30-40");
  EXPECT_EQ(changes(at(36)), "new: 30-40");
}

TEST_F(Planning, AnUnreadableBaseMattersOnlyWhereItWouldChangeTheAnswer) {
  spoil(full("oldest", 10));
  full("good", 20);
  spoil(full("middle", 30));
  log(8, 40);
  EXPECT_EQ(rows(), "good: 8-40");
  EXPECT_THAT([&] { changes(); }, fails_with("oldest lacks a stripe"));
  EXPECT_EQ(changes(at(35)), "good: 8-40");
  spoil(full("newest", 50));
  EXPECT_THAT([&] { rows(); }, fails_with("newest lacks a stripe"));
  EXPECT_EQ(rows(at(40)), "good: 8-40");
}

TEST_F(Planning, ADifferentialWhoseFullIsGoneIsNoBase) {
  differential("orphan", 10);
  log(8, 40);
  EXPECT_THAT([&] { changes(); }, fails_with("whose full backup is not in the input"));
  full("full", 20);
  EXPECT_EQ(changes(), "full: 8-40");
  next.differential_base = {77};
  differential("newer orphan", 50);
  EXPECT_THAT([&] { rows(); }, fails_with("newer orphan"));
}

TEST_F(Planning, AFileOfUnknownContentStopsOnlyOpenEndedRequests) {
  full("full", 10);
  log(8, 20);
  findings.unreadable = {{Flaw::Kind::unsupported, "x", "x is encrypted"}};
  EXPECT_THAT([&] { changes(); }, fails_with("x is encrypted"));
  EXPECT_THAT([&] { rows(); }, fails_with("x is encrypted"));
  EXPECT_EQ(rows(at(15)), "full: 8-20");
}

TEST_F(Planning, ABackupThatTheServerMarkedAsDamagedIsUsedWithAWarning) {
  full("full", 10).header.flags = mtf::scin::kIsDamaged;
  log(8, 20);
  EXPECT_EQ(rows(), "full: 8-20");
  EXPECT_THAT(heard.all, HasSubstr("SQL Server marked full as taken from a damaged database"));
}

TEST_F(Planning, AFollowerKeepsToItsOwnSideOfAGap) {
  follow = true;
  full("full", 10);
  log(8, 20);
  spoil(log(20, 30));
  log(30, 40);
  EXPECT_EQ(changes(), "full: 8-20");
  EXPECT_EQ(rows(), "full: 8-20");
  full("later", 35);
  EXPECT_EQ(changes(at(20)), "full: 8-20");
  EXPECT_EQ(planner().log_from(at(20)).end, at(20));
}

TEST_F(Planning, ARestoreToTheEndOfTheLogContinuesTheHistory) {
  full("full", 10);
  log(8, 20);
  restore(0xb, 20);
  log(20, 30);
  EXPECT_EQ(changes(), "full: 8-20 20-30");
}

TEST_F(Planning, ARestoreToAnEarlierPointNeedsAChoice) {
  full("full", 10);
  log(8, 25);
  full("abandoned", 24);
  restore(0xb, 20);
  log(20, 30);
  EXPECT_THAT([&] { rows(); }, fails_with<UsageError>("choose one with --fork"));
  chosen_fork = "0000000b";
  EXPECT_EQ(rows(), "full: 8-20 20-30");
  chosen_fork = "{0000000A-0000-0000-0000-000000000000}";
  EXPECT_EQ(rows(), "abandoned: 8-25");
  chosen_fork = "c";
  EXPECT_THAT([&] { rows(); }, fails_with<UsageError>("no fork 'c'"));
}

TEST_F(Planning, ACopyUnderAnotherNameIsAnotherDatabaseThatInheritsTheBase) {
  full("full", 10);
  log(8, 20);
  restore(0xb, 20);
  next.database = "copy";
  log(20, 30);
  EXPECT_THAT([&] { rows(); }, fails_with<UsageError>("--database: copy, shop"));
  chosen_database = "COPY";
  EXPECT_EQ(rows(), "full: 8-20 20-30");
  chosen_database = "shop";
  EXPECT_EQ(rows(), "full: 8-20");
}

TEST_F(Planning, ARenamedDatabaseKeepsItsChain) {
  full("full", 10);
  log(8, 20);
  next.database = "store";
  log(20, 30);
  EXPECT_EQ(changes(), "full: 8-20 20-30");
}

TEST_F(Planning, LsnsThatFitDoNotJoinUnrelatedDatabases) {
  full("full", 10);
  next.family = next.fork = {0xb};
  log(8, 20);
  EXPECT_THAT([&] { changes(); }, fails_with<UsageError>("--fork"));
  chosen_fork = "0000000B";
  EXPECT_THAT([&] { changes(); }, fails_with("no base"));
}

}  // namespace
}  // namespace trnkit
