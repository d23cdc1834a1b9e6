#include "engine/time_index.hpp"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "engine/index_cache.hpp"
#include "logparse/records/log_reader.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// Reading one stretch takes under a millisecond, and 10 GB need an index of under 1 MB.
constexpr size_t kStretchBytes = size_t{1} << 20;

void pick_commits(LogChunk& chunk) {
  chunk.for_each_record([&](const Record& record, const LogBlock&) {
    if (record.operation() == Operation::commit_xact) {
      chunk.picked.push_back(record);
    }
  });
}

void add_backup_time(IndexedLog& piece, const Log& file, const ServerClock& clock) {
  const ZoneEvidence& zone = file.segments.front().zone;
  if (zone.after) {
    piece.backup_times.push_back(clock.read(zone.after->local, std::nullopt, {{}, zone.after}));
  }
}

void summarise(const Log& file, const Services& services, StretchBuilder& stretches,
               std::vector<Mark>& marks) {
  LogReader reader(file, file.first, file.end, services.workers, services.observer, pick_commits);
  size_t bytes = 0;
  while (const std::optional<LogChunk> chunk = reader.next()) {
    for (const Record& commit : chunk->picked) {
      const LogBlock& block = chunk->block_of(commit);
      const LogTime time = commit[record::end_xact::kTime];
      stretches.add({commit.lsn, time},
                    services.clock.offsets(time, block.closed_at_utc(), chunk->segment->zone));
      if (const ByteView name = mark_of_commit(commit); !name.empty()) {
        Mark& mark = marks.emplace_back(Mark{commit.lsn});
        mark.size = std::min(name.size(), mark.name.size());
        put(mark.name, 0, name.first(mark.size));
      }
    }
    if (bytes += chunk->bytes.size(); bytes >= kStretchBytes) {
      stretches.close();
      bytes = 0;
    }
  }
}

}  // namespace

std::vector<CommitEntry> read_stretch(const Log& log, const Stretch& stretch, Workers& workers) {
  Observer silent;
  LogReader reader(log, stretch.first.lsn, stretch.last.lsn.successor(), workers, silent,
                   pick_commits);
  std::vector<CommitEntry> commits;
  while (const std::optional<LogChunk> chunk = reader.next()) {
    for (const Record& commit : chunk->picked) {
      commits.push_back({commit.lsn, commit[record::end_xact::kTime]});
    }
  }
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
      StretchBuilder builder;
      std::vector<Mark> marks;
      try {
        const std::string summary = cached_summary(kind, file, services.observer, [&] {
          summarise(file, services, builder, marks);
          std::string made;
          append_array(made, builder.stretches());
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
        std::ranges::copy(builder.stretches(), std::back_inserter(log.stretches));
        std::ranges::copy(marks, std::back_inserter(whole.marks));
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
      commits_(std::move(summary.pieces), services.clock,
               [&pieces, &workers = services.workers](const Stretch& stretch) {
                 const Log& log =
                     *std::ranges::upper_bound(pieces, stretch.first.lsn, {}, &Log::end);
                 return read_stretch(log, stretch, workers);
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
    if (names.size() < kMostListed && std::ranges::find(names, marked) == names.end()) {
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
