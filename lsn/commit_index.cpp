#include "lsn/commit_index.hpp"

#include <algorithm>

namespace trnkit {
namespace {

constexpr OffsetChoice kAnyOffset{-12 * 60, 14 * 60};
constexpr size_t kMostCommitsKept = size_t{1} << 18;

bool looks_back(Relation relation) { return relation == Relation::lt || relation == Relation::le; }

bool holds(i64 reading, Relation relation, i64 limit) {
  if (reading == limit) {
    return relation == Relation::le || relation == Relation::ge;
  }
  return (reading < limit) == looks_back(relation);
}

// What a clock with this offset read at `time`.
i64 reading_at(const TypedTime& time, i16 offset) {
  return time.units + (time.offset ? offset - *time.offset : 0) * kUnitsPerMinute;
}

// The same for a stretch's clock. If its offset is open, every choice must put the whole stretch on
// the same side of `time`.
i64 reading_at(const TypedTime& time, const Stretch& stretch) {
  const OffsetChoice choice = stretch.offsets.value_or(kAnyOffset);
  const i64 low = reading_at(time, std::min(choice.earlier, choice.later));
  const i64 high = reading_at(time, std::max(choice.earlier, choice.later));
  if (low != high && low <= units_of(stretch.greatest) && high >= units_of(stretch.least)) {
    throw UsageError(
        "the files do not tell the server's offset from UTC around {}; give --timezone, or the "
        "time by the server's clock with no offset",
        to_string(time));
  }
  return low;
}

// How far a piece reaches, as seen from one time.
struct Reach {
  bool before = false;
  bool after = false;

  void add(LogTime least, LogTime greatest, i64 reading) {
    before |= units_of(least) <= reading;
    after |= units_of(greatest) >= reading;
  }
};

Reach reach_of(const IndexedLog& piece, const TypedTime& time) {
  Reach reach;
  for (const Stretch& stretch : piece.stretches) {
    reach.add(stretch.least, stretch.greatest, reading_at(time, stretch));
  }
  for (const CommitTime& backup : piece.backup_times) {
    if (backup.offset || !time.offset) {
      reach.add(backup.local, backup.local, reading_at(time, backup.offset.value_or(0)));
    }
  }
  return reach;
}

// Whether the clock, which went back somewhere between two commits, showed `reading` twice.
bool shown_twice(const Stretch& before, const Stretch& after, i64 reading) {
  const i64 shift = (*before.offset() - *after.offset()) * kUnitsPerMinute;
  const i64 last = units_of(before.last.time);
  const i64 next = units_of(after.first.time);
  if (next <= reading && reading <= last) {
    return true;
  }
  // Daylight saving ends at night and repeats a whole hour, which must fit between the commits.
  // If neither commit lies between the two instants, it makes no difference which is meant.
  const i64 hour = reading / (60 * kUnitsPerMinute) % 24;
  const i64 repeated = reading - reading % shift;
  return (hour >= 22 || hour < 4) && last < repeated + shift && next >= repeated &&
         (last >= reading || next <= reading);
}

[[noreturn]] void throw_happened_twice(const TypedTime& time, OffsetChoice offsets) {
  throw UsageError("{} happened twice, as the server's clock went back; say which: {} or {}",
                   to_string(time), to_string(TypedTime{time.units, offsets.earlier}),
                   to_string(TypedTime{time.units, offsets.later}));
}

// Orders commits so that the answer is the greatest.
using Rank = std::pair<i64, i64>;

Rank rank_of(LogTime time, i16 offset, size_t place, Relation relation) {
  const i64 sign = looks_back(relation) ? 1 : -1;
  return {sign * (units_of(time) - offset * kUnitsPerMinute), sign * static_cast<i64>(place)};
}

// A stretch that may hold the answer, with the best rank that the answer can have there.
struct Candidate {
  Rank bound;
  size_t place;
  i16 offset;
  i64 limit;
};

// The stretches that `time` divides, and the best of those that are wholly on the wanted side.
std::vector<Candidate> candidates_in(const std::vector<Stretch>& stretches, const TypedTime& time,
                                     Relation relation) {
  const auto known =
      std::ranges::find_if(stretches, [](auto& s) { return s.offset().has_value(); });
  i16 offset = known == stretches.end() ? i16{0} : *known->offset();
  std::vector<Candidate> candidates;
  std::optional<Candidate> whole;
  for (size_t place = 0; place < stretches.size(); ++place) {
    const Stretch& stretch = stretches[place];
    offset = stretch.offset().value_or(offset);
    const LogTime nearest = looks_back(relation) ? stretch.greatest : stretch.least;
    const LogTime farthest = looks_back(relation) ? stretch.least : stretch.greatest;
    const Candidate candidate{rank_of(nearest, offset, place, relation), place, offset,
                              reading_at(time, stretch)};
    if (holds(units_of(nearest), relation, candidate.limit)) {
      whole = whole && whole->bound > candidate.bound ? whole : candidate;
    } else if (holds(units_of(farthest), relation, candidate.limit)) {
      candidates.push_back(candidate);
    }
  }
  if (whole) {
    candidates.push_back(*whole);
  }
  return candidates;
}

std::string describe_coverage(const IndexedLog& piece) {
  std::vector<CommitTime> times = piece.backup_times;
  for (const Stretch& stretch : piece.stretches) {
    times.push_back({stretch.least, stretch.offset()});
    times.push_back({stretch.greatest, stretch.offset()});
  }
  std::string lsns = fmt::format("{} to {}", piece.first, piece.end);
  if (times.empty()) {
    return lsns;
  }
  const auto [least, greatest] = std::ranges::minmax(times, {}, &CommitTime::local);
  return fmt::format("{} to {} (LSN {})", to_string(least), to_string(greatest), lsns);
}

}  // namespace

CommitIndex::CommitIndex(std::vector<IndexedLog> pieces, ServerClock clock, Reader reader)
    : pieces_(std::move(pieces)), clock_(std::move(clock)), reader_(std::move(reader)) {
  for (IndexedLog& piece : pieces_) {
    settle_offsets(piece.stretches);
  }
}

FoundCommit CommitIndex::at(const TypedTime& time, Relation relation) {
  const auto rank = [&](const FoundCommit& commit) {
    return rank_of(commit.time.local, commit.time.offset.value_or(0), 0, relation);
  };
  std::optional<FoundCommit> best;
  for (const IndexedLog* piece : pieces_covering(time)) {
    const std::optional<FoundCommit> found = nearest(*piece, time, relation);
    if (found && (!best || rank(*found) > rank(*best) ||
                  (rank(*found) == rank(*best) && looks_back(relation)))) {
      best = found;
    }
  }
  if (!best) {
    constexpr const char* kWords[] = {"before", "at or before", "at or after", "after"};
    throw InputError("the log holds no commit {} {}; {}", kWords[static_cast<u8>(relation)],
                     to_string(time), coverage());
  }
  return *best;
}

std::optional<FoundCommit> CommitIndex::nearest(const IndexedLog& piece, const TypedTime& time,
                                                Relation relation) {
  std::optional<FoundCommit> best;
  Rank best_rank;
  for (const Candidate& candidate : candidates_in(piece.stretches, time, relation)) {
    if (best && best_rank > candidate.bound) {
      continue;
    }
    const Stretch& stretch = piece.stretches[candidate.place];
    for (const CommitEntry& commit : commits_of(stretch)) {
      const Rank rank = rank_of(commit.time, candidate.offset, candidate.place, relation);
      if (holds(units_of(commit.time), relation, candidate.limit) &&
          (!best || rank > best_rank || (rank == best_rank && looks_back(relation)))) {
        best = {commit.lsn, {commit.time, stretch.offset()}};
        best_rank = rank;
      }
    }
  }
  return best;
}

Lsn CommitIndex::cut(const TypedTime& time, Relation relation) {
  const IndexedLog& piece = *pieces_covering(time).front();
  for (const Stretch& stretch : piece.stretches) {
    const i64 limit = reading_at(time, stretch);
    if (!holds(units_of(stretch.greatest), relation, limit)) {
      continue;
    }
    for (const CommitEntry& commit : commits_of(stretch)) {
      if (holds(units_of(commit.time), relation, limit)) {
        return commit.lsn;
      }
    }
  }
  return piece.end;
}

std::optional<FoundCommit> CommitIndex::around(Lsn lsn) {
  for (const IndexedLog& piece : pieces_) {
    if (piece.end >= lsn && !piece.stretches.empty()) {
      return at_or_before(std::max(lsn, piece.stretches.front().first.lsn));
    }
  }
  return std::nullopt;
}

std::optional<FoundCommit> CommitIndex::last() const {
  std::optional<FoundCommit> found;
  for (const IndexedLog& piece : pieces_) {
    if (!piece.stretches.empty()) {
      const Stretch& stretch = piece.stretches.back();
      found = {stretch.last.lsn, {stretch.last.time, stretch.offset()}};
    }
  }
  return found;
}

FoundCommit CommitIndex::at_or_before(Lsn lsn) {
  const auto piece = std::ranges::find_if(
      pieces_, [&](const IndexedLog& log) { return log.first <= lsn && lsn <= log.end; });
  if (piece == pieces_.end()) {
    throw InputError("{} is outside the log; {}", lsn, coverage());
  }
  const auto after = std::ranges::upper_bound(piece->stretches, lsn, {},
                                              [](const Stretch& s) { return s.first.lsn; });
  if (after == piece->stretches.begin()) {
    throw InputError("the log holds no commit at or before {}; {}", lsn, coverage());
  }
  const Stretch& stretch = after[-1];
  const CommitEntry commit =
      lsn >= stretch.last.lsn
          ? stretch.last
          : std::ranges::upper_bound(commits_of(stretch), lsn, {}, &CommitEntry::lsn)[-1];
  return {commit.lsn, {commit.time, stretch.offset()}};
}

std::vector<const IndexedLog*> CommitIndex::pieces_covering(const TypedTime& time) const {
  require_unambiguous(time);
  std::vector<const IndexedLog*> covering;
  bool reached = false;
  for (const IndexedLog& piece : pieces_) {
    const Reach reach = reach_of(piece, time);
    reached |= reach.after;
    if (reach.before && reach.after) {
      covering.push_back(&piece);
    }
  }
  if (!reached) {
    throw BeyondLog("{} is after the end of the log; {}", to_string(time), coverage());
  }
  if (covering.empty()) {
    throw InputError("{} is outside the log; {}", to_string(time), coverage());
  }
  return covering;
}

void CommitIndex::require_unambiguous(const TypedTime& time) const {
  if (time.offset) {
    return;
  }
  if (!clock_.zone_name().empty()) {
    const OffsetChoice choice = *clock_.offsets(log_time_of(time.units), std::nullopt, {});
    if (choice.earlier > choice.later) {
      throw_happened_twice(time, choice);
    }
    return;
  }
  const Stretch* previous = nullptr;
  for (const IndexedLog& piece : pieces_) {
    for (const Stretch& stretch : piece.stretches) {
      if (!stretch.offset()) {
        continue;
      }
      if (previous != nullptr && *previous->offset() > *stretch.offset() &&
          shown_twice(*previous, stretch, time.units)) {
        throw_happened_twice(time, {*previous->offset(), *stretch.offset()});
      }
      previous = &stretch;
    }
  }
}

std::span<const CommitEntry> CommitIndex::commits_of(const Stretch& stretch) {
  if (const auto kept = read_.find(stretch.first.lsn); kept != read_.end()) {
    return kept->second;
  }
  if (read_commits_ > kMostCommitsKept) {
    read_.clear();
    read_commits_ = 0;
  }
  std::vector<CommitEntry> commits = reader_(stretch);
  if (commits.empty() || commits.front().lsn != stretch.first.lsn ||
      commits.back().time != stretch.last.time) {
    throw InputError("the log at {} changed while it was being read; try again", stretch.first.lsn);
  }
  read_commits_ += commits.size();
  return read_[stretch.first.lsn] = std::move(commits);
}

std::string CommitIndex::coverage() const {
  constexpr size_t kMostListed = 5;
  if (pieces_.empty()) {
    return "the input holds no log";
  }
  std::string text = "it covers ";
  const size_t skipped = pieces_.size() - std::min(pieces_.size(), kMostListed);
  for (size_t i = skipped; i < pieces_.size(); ++i) {
    text += (i == skipped ? "" : " and ") + describe_coverage(pieces_[i]);
  }
  return skipped == 0 ? text : fmt::format("{}, and {} earlier ranges", text, skipped);
}

}  // namespace trnkit
