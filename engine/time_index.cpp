#include "engine/time_index.hpp"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "engine/index_cache.hpp"
#include "logparse/records/log_reader.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// Reading one stretch takes about as long as reading the index of 10 GB, and under a millisecond.
constexpr size_t kStretchBytes = size_t{2} << 20;

// One thread reads and sums up so much, since moving it to another's cache would take longer.
constexpr u32 kSectorsInPart = (u32{16} << 20) / kSectorSize;

// Calls visit(commit, block) for the commits in [from, end), on this thread alone.
template <class Visit>
void for_each_commit(const Log& log, Lsn from, Lsn end, Visit visit) {
  Workers alone(1);
  Observer silent;
  LogReader reader(log, from, end, alone, silent);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    for (const LogBlock& block : chunk->blocks) {
      block.for_each_record_of(Operation::commit_xact,
                               [&](const Record& commit) { visit(commit, block); });
    }
  }
}

struct PartSummary {
  StretchBuilder stretches;
  std::vector<Mark> marks;
  std::exception_ptr damage;  // which ended it
};

// Each has one segment, cut to a range of LSNs.
std::vector<Log> parts_of(const Log& file) {
  std::vector<Log> parts;
  for (const LogSegment& segment : file.segments) {
    const u64 end_block = segment.first_block + segment.size / kSectorSize;
    Lsn first = segment.first;
    for (u64 block = u64{segment.first_block} + kSectorsInPart; block < end_block;
         block += kSectorsInPart) {
      if (const Lsn cut{segment.vlf, static_cast<u32>(block), 1};
          first < cut && cut < segment.end) {
        parts.push_back({{segment}, std::exchange(first, cut), cut});
      }
    }
    parts.push_back({{segment}, first, segment.end});
  }
  return parts;
}

PartSummary summarise_part(const Log& part, const ServerClock& clock) {
  PartSummary summary;
  u32 stretch = 0;
  const auto add = [&](const Record& commit, const LogBlock& block) {
    const u32 number =
        (block.number - part.segments[0].first_block) / (kStretchBytes / kSectorSize);
    if (std::exchange(stretch, number) != number) {
      summary.stretches.close();
    }
    const LogTime time = commit[record::end_xact::kTime];
    summary.stretches.add({commit.lsn, time},
                          clock.offsets(time, block.closed_at_utc(), part.segments[0].zone));
    if (const ByteView name = mark_of_commit(commit); !name.empty()) {
      Mark& mark = summary.marks.emplace_back(Mark{commit.lsn});
      mark.size = std::min(name.size(), mark.name.size());
      put(mark.name, 0, name.first(mark.size));
    }
  };
  try {
    for_each_commit(part, part.first, part.end, add);
  } catch (const InputError&) {
    summary.damage = std::current_exception();
  }
  return summary;
}

void add_backup_time(IndexedLog& piece, const Log& file, const ServerClock& clock) {
  const ZoneEvidence& zone = file.segments.front().zone;
  if (zone.after) {
    piece.backup_times.push_back(clock.read(zone.after->local, std::nullopt, {{}, zone.after}));
  }
}

// What comes before any damage is added before that is thrown.
void summarise(const Log& file, const Services& services, std::vector<Stretch>& stretches,
               std::vector<Mark>& marks) {
  const std::vector<Log> parts = parts_of(file);
  size_t taken = 0;
  size_t done = 0;
  run_ordered(
      services.workers,
      [&] { return taken < parts.size() ? std::optional(taken++) : std::nullopt; },
      [&](size_t part) { return summarise_part(parts[part], services.clock); },
      [&](const PartSummary& part) {
        stretches.append_range(part.stretches.stretches());
        marks.append_range(part.marks);
        if (part.damage) {
          std::rethrow_exception(part.damage);
        }
        services.observer.progress("reading the log", ++done, parts.size());
      });
}

}  // namespace

std::vector<CommitEntry> read_stretch(const Log& log, const Stretch& stretch) {
  std::vector<CommitEntry> commits;
  for_each_commit(log, stretch.first.lsn, stretch.last.lsn.successor(),
                  [&](const Record& commit, const LogBlock&) {
                    commits.push_back({commit.lsn, commit[record::end_xact::kTime]});
                  });
  return commits;
}

LogSummary summarise_log(const std::vector<Log>& pieces, const Services& services) {
  const std::string kind = "commit times " + services.clock.zone_name();
  LogSummary whole;
  for (const Log& piece : pieces) {
    bool unbroken = false;
    for (const Log& file : split_by_file(piece)) {
      if (!std::exchange(unbroken, true)) {
        whole.pieces.push_back({file.first, file.first});
      }
      IndexedLog& log = whole.pieces.back();
      std::vector<Stretch> stretches;
      std::vector<Mark> marks;
      try {
        const std::string summary = cached_summary(kind, file, services.observer, [&] {
          summarise(file, services, stretches, marks);
          std::string made;
          append_array(made, stretches);
          append_array(made, marks);
          return made;
        });
        ByteView rest = summary;
        take_array(rest, log.stretches);
        take_array(rest, whole.marks);
        log.end = file.end;
        add_backup_time(log, file, services.clock);
      } catch (const InputError& damage) {
        services.observer.warn(damage.what());
        log.stretches.append_range(stretches);
        whole.marks.append_range(marks);
        log.end = std::max(log.end, log.stretches.empty() ? Lsn{} : log.stretches.back().last.lsn);
        unbroken = false;
      }
    }
  }
  return whole;
}

TimeIndex::TimeIndex(const std::vector<Log>& pieces, const Services& services)
    : TimeIndex(summarise_log(pieces, services), pieces, services) {}

TimeIndex::TimeIndex(LogSummary summary, const std::vector<Log>& pieces, const Services& services)
    : marks_(std::move(summary.marks)),
      commits_(std::move(summary.pieces), services.clock, [&pieces](const Stretch& stretch) {
        const Log& log = *std::ranges::upper_bound(pieces, stretch.first.lsn, {}, &Log::end);
        return read_stretch(log, stretch);
      }) {}

Lsn TimeIndex::find_mark(const std::string& name) const {
  constexpr size_t kMostListed = 10;
  std::vector<std::string> names;
  std::optional<Lsn> in_other_case;
  for (const Mark& mark : marks_) {
    std::string marked = utf16_to_utf8(ByteView(mark.name).first(mark.size));
    if (marked == name) {
      return mark.lsn;
    }
    if (!in_other_case && absl::EqualsIgnoreCase(marked, name)) {
      in_other_case = mark.lsn;
    }
    if (names.size() < kMostListed && !std::ranges::contains(names, marked)) {
      names.push_back(std::move(marked));
    }
  }
  if (in_other_case) {
    return *in_other_case;
  }
  throw BeyondLog("the log has no mark named '{}'; {}", name,
                  names.empty() ? "it has no marks" : "it has " + absl::StrJoin(names, ", "));
}

}  // namespace trnkit
