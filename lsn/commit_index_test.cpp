#include "lsn/commit_index.hpp"

#include <random>

#include <gmock/gmock.h>

namespace trnkit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr i64 kMinuteTicks = 60 * LogTime::kTicksPerSecond;

// A log that is only its commits. `stated` is what its files would say of each one's offset.
struct CommitList {
  std::vector<FoundCommit> commits;
  std::vector<std::optional<OffsetChoice>> stated;

  void add(LogTime local, i16 offset, std::optional<OffsetChoice> known) {
    commits.push_back({{1, static_cast<u32>(16 + commits.size()), 2}, {local, offset}});
    stated.push_back(known);
  }
  void add(const char* text) {
    const TypedTime time = parse_time(text);
    add(log_time_of(time.units), time.offset.value_or(0),
        time.offset ? std::optional(OffsetChoice{*time.offset, *time.offset}) : std::nullopt);
  }

  CommitIndex index(size_t per_stretch, size_t* reads = nullptr) const {
    StretchBuilder builder;
    for (size_t i = 0; i < commits.size(); ++i) {
      builder.add({commits[i].lsn, commits[i].time.local}, stated[i]);
      if ((i + 1) % per_stretch == 0) {
        builder.close();
      }
    }
    const auto read = [this, reads](const Stretch& stretch) {
      std::vector<CommitEntry> entries;
      for (u32 block = stretch.first.lsn.block; block <= stretch.last.lsn.block; ++block) {
        entries.push_back({commits[block - 16].lsn, commits[block - 16].time.local});
      }
      if (reads != nullptr) {
        ++*reads;
      }
      return entries;
    };
    return {{{{1, 16, 1}, {2, 16, 1}, builder.stretches()}}, {}, read};
  }
};

i64 instant_of(const CommitTime& time) {
  return units_of(time.local) - *time.offset * kUnitsPerMinute;
}

bool compares(i64 a, Relation relation, i64 b) {
  const bool results[] = {a<b, a <= b, a >= b, a> b};
  return results[static_cast<u8>(relation)];
}

std::optional<FoundCommit> scan_for_nearest(const CommitList& log, i64 instant, Relation relation) {
  const Relation better = relation <= Relation::le ? Relation::ge : Relation::lt;
  std::optional<FoundCommit> best;
  for (const FoundCommit& commit : log.commits) {
    if (compares(instant_of(commit.time), relation, instant) &&
        (!best || compares(instant_of(commit.time), better, instant_of(best->time)))) {
      best = commit;
    }
  }
  return best;
}

Lsn scan_for_cut(const CommitList& log, i64 instant, Relation relation) {
  for (const FoundCommit& commit : log.commits) {
    if (compares(instant_of(commit.time), relation, instant)) {
      return commit.lsn;
    }
  }
  return {2, 16, 1};
}

// Equal times, jitter and steps of the clock, around a change of daylight saving either way.
CommitList random_commits(std::mt19937& random) {
  const i64 change = log_time_of(parse_time("2026-10-25 01:00").units).ticks;
  const i16 later_offset = random() % 2 == 0 ? 60 : 180;
  CommitList log;
  i64 utc = change - 100 * kMinuteTicks;
  bool changed = false;
  for (int i = 0; i < 300; ++i) {
    const i64 steps[] = {0, 0, 1, -2, 100, kMinuteTicks, 4 * kMinuteTicks};
    utc += random() % 80 == 0 ? -20 * kMinuteTicks : steps[random() % std::size(steps)];
    changed |= utc >= change;
    const i16 offset = changed ? later_offset : i16{120};
    log.add({utc + offset * kMinuteTicks}, offset, OffsetChoice{offset, offset});
  }
  return log;
}

TEST(CommitIndex, AgreesWithAPlainScan) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const CommitList log = random_commits(random);
    CommitIndex index = log.index(1 + random() % 40);
    for (int i = 0; i < 60; ++i) {
      const FoundCommit& near = log.commits[random() % log.commits.size()];
      EXPECT_EQ(index.at_or_before(near.lsn), near);
      EXPECT_EQ(index.at_or_before(near.lsn.successor()), near);
      const i64 instant = instant_of(near.time) + static_cast<int>(random() % 3) - 1;
      if (!scan_for_nearest(log, instant, Relation::lt) ||
          !scan_for_nearest(log, instant, Relation::gt)) {
        continue;
      }
      const TypedTime time{instant - 300 * kUnitsPerMinute, -300};
      for (const Relation relation : {Relation::lt, Relation::le, Relation::ge, Relation::gt}) {
        ASSERT_EQ(index.at(time, relation), scan_for_nearest(log, instant, relation));
      }
      ASSERT_EQ(index.cut(time, Relation::ge), scan_for_cut(log, instant, Relation::ge));
      ASSERT_EQ(index.cut(time, Relation::gt), scan_for_cut(log, instant, Relation::gt));
    }
  }
}

TEST(CommitIndex, ReadsOnlyTheStretchThatHoldsTheAnswer) {
  CommitList log;
  for (i64 second = 0; second < 1000; ++second) {
    log.add({second * LogTime::kTicksPerSecond}, 0, std::nullopt);
  }
  size_t reads = 0;
  EXPECT_EQ(log.index(10, &reads).at({505 * kUnitsPerSecond}, Relation::lt).lsn,
            log.commits[504].lsn);
  EXPECT_EQ(reads, 1);
}

CommitList night_of_the_change() {
  CommitList log;
  for (const char* time : {"2026-10-25 01:30+02", "2026-10-25 02:10+02", "2026-10-25 02:50+02",
                           "2026-10-25 02:20+01", "2026-10-25 03:30+01"}) {
    log.add(time);
  }
  return log;
}

TEST(CommitIndex, ALocalTimeThatHappenedTwiceIsRefusedWithBothCandidates) {
  const CommitList log = night_of_the_change();
  CommitIndex index = log.index(100);
  for (const std::string time :
       {"2026-10-25T02:05:00", "2026-10-25T02:30:00", "2026-10-25T02:55:00"}) {
    EXPECT_THAT([&] { index.at(parse_time(time), Relation::le); },
                ThrowsMessage<UsageError>(HasSubstr(fmt::format("{0}+02:00 or {0}+01:00", time))));
  }
  EXPECT_EQ(index.at(parse_time("2026-10-25 01:59"), Relation::gt), log.commits[1]);
  EXPECT_EQ(index.at(parse_time("2026-10-25 03:00"), Relation::le), log.commits[3]);
}

TEST(CommitIndex, TheStepBackDecidesWhatTheHeadersLeaveOpen) {
  CommitList log = night_of_the_change();
  log.stated.assign(log.stated.size(), OffsetChoice{120, 60});
  CommitIndex index = log.index(2);
  EXPECT_EQ(index.at(parse_time("2026-10-25 00:55Z"), Relation::le), log.commits[2]);
  EXPECT_EQ(index.at(parse_time("2026-10-25 00:55Z"), Relation::gt), log.commits[3]);
}

TEST(CommitIndex, AnInstantNeedsTheZone) {
  CommitList log;
  log.add("2026-03-14 09:00");
  log.add("2026-03-14 10:00");
  EXPECT_THAT([&] { log.index(1).at(parse_time("2026-03-14 09:30Z"), Relation::le); },
              ThrowsMessage<UsageError>(HasSubstr("--timezone")));
}

TEST(CommitIndex, ATimeOutsideTheLogSaysWhatIsCovered) {
  CommitList log;
  log.add("2026-03-14 09:00");
  log.add("2026-03-14 10:00");
  CommitIndex index = log.index(1);
  const auto covered = HasSubstr("covers 2026-03-14T09:00:00.000 to 2026-03-14T10:00:00.000");
  EXPECT_THAT([&] { index.cut(parse_time("2026-03-14 10:01"), Relation::gt); },
              ThrowsMessage<BeyondLog>(covered));
  EXPECT_THAT([&] { index.cut(parse_time("2026-03-14 08:59"), Relation::ge); },
              ThrowsMessage<InputError>(covered));
  EXPECT_THAT([&] { index.at(parse_time("2026-03-14 09:00"), Relation::lt); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("no commit before"), covered)));
  EXPECT_THROW(index.at_or_before({1, 16, 1}), InputError);
  EXPECT_THROW(index.at_or_before({3, 16, 1}), InputError);
}

}  // namespace
}  // namespace trnkit
