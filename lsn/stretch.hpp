// The sparse index of commit times: a summary for each stretch of the log, small enough to keep
// for terabytes. A look-up rules out nearly every stretch by its summary, and reads the others.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit {

struct CommitEntry {
  Lsn lsn;
  LogTime time;
};

// Consecutive commits about whose offset from UTC the same is known.
struct Stretch {
  CommitEntry first;
  CommitEntry last;
  LogTime least;
  LogTime greatest;
  std::optional<OffsetChoice> offsets;

  std::optional<i16> offset() const {
    return offsets && offsets->decided() ? std::optional(offsets->earlier) : std::nullopt;
  }
};

// Commits of different sessions can be logged a moment out of order. More is a change of the clock.
inline constexpr i64 kClockStepTicks = 60 * LogTime::kTicksPerSecond;

// Takes commits in LSN order.
class StretchBuilder {
 public:
  void add(const CommitEntry& commit, const std::optional<OffsetChoice>& offsets) {
    if (open_ && stretches_.back().offsets == offsets &&
        commit.time.ticks >= stretches_.back().last.time.ticks - kClockStepTicks) [[likely]] {
      Stretch& stretch = stretches_.back();
      stretch.last = commit;
      stretch.least = std::min(stretch.least, commit.time);
      stretch.greatest = std::max(stretch.greatest, commit.time);
      return;
    }
    stretches_.push_back({commit, commit, commit.time, commit.time, offsets});
    open_ = true;
  }

  // The next commit starts a new stretch.
  void close() { open_ = false; }

  const std::vector<Stretch>& stretches() const { return stretches_; }

 private:
  std::vector<Stretch> stretches_;
  bool open_ = false;
};

// Decides the offsets that a stretch alone leaves open, where its neighbours or the step back at
// the end of daylight saving tell.
void settle_offsets(std::vector<Stretch>& stretches);

}  // namespace trnkit
