// Only the segment that holds the cut is read each time. For the others it is enough to know which
// transactions cross their edges, and that is cached.
#include "engine/start_point.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "engine/index_cache.hpp"
#include "logparse/records/log_reader.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {
namespace {

// A transaction that shows in a part of the log, but does not both begin and end there.
struct Crossing {
  TransactionId id{};
  Lsn part;   // where that part starts
  Lsn begin;  // null if no record there tells
  bool began_here = false;
  bool ended_here = false;
};

class CrossingFinder {
 public:
  explicit CrossingFinder(Lsn part) : part_(part) {}

  void add(const Record& record) {
    const TransactionId id = record.transaction();
    switch (record.operation()) {
      case Operation::begin_xact:
        seen_[id] = {id, part_, record.lsn, true};
        break;
      case Operation::commit_xact:
      case Operation::abort_xact:
        if (Crossing& crossing = sight(id); crossing.began_here) {
          seen_.erase(id);
        } else {
          crossing.begin = record[record::end_xact::kBeginLsn];
          crossing.ended_here = true;
        }
        break;
      case Operation::xact_ckpt:
        add_listed(record.elements());
        break;
      default:
        if (id != latest_ && id != TransactionId{} && changes_page(record.operation())) {
          sight(latest_ = id);
        }
    }
  }

  void append_to(std::vector<Crossing>& crossings) const {
    for (const auto& [id, crossing] : seen_) {
      crossings.push_back(crossing);
    }
  }

 private:
  Crossing& sight(TransactionId id) {
    return seen_.try_emplace(id, Crossing{id, part_}).first->second;
  }

  // A checkpoint shows a transaction that sits idle. Its list can be a moment out of date, so only
  // one that began before this part counts.
  void add_listed(Elements elements) {
    const ByteView list = elements.count() == 0 ? ByteView() : elements.next();
    if (list.size() < record::checkpoint::kOpenBeginLsn.end()) {
      return;
    }
    if (const Lsn begin = list[record::checkpoint::kOpenBeginLsn];
        !begin.is_null() && begin < part_) {
      sight(list[record::checkpoint::kOpenTransaction]).begin = begin;
    }
  }

  Lsn part_;
  TransactionId latest_{};
  absl::flat_hash_map<TransactionId, Crossing> seen_;
};

void find_crossings(const Log& log, Lsn from, Lsn end, const Services& services,
                    std::vector<Crossing>& crossings) {
  CrossingFinder finder(from);
  LogReader reader(log, from, end, services.workers, services.observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record& record, const LogBlock&) { finder.add(record); });
  }
  finder.append_to(crossings);
}

// By parts in LSN order. The parts are the segments, with one more edge at `split`.
std::vector<Crossing> crossings_of(const Log& log, Lsn split, const Services& services) {
  std::vector<Crossing> crossings;
  for (const Log& file : split_by_file(log)) {
    const std::string summary = cached_summary("crossings", file, services.observer, [&] {
      std::vector<Crossing> found;
      for (const LogSegment& segment : file.segments) {
        find_crossings(file, segment.first, segment.end, services, found);
      }
      std::string made;
      append_array(made, found);
      return made;
    });
    ByteView rest = summary;
    take_array(rest, crossings);
  }
  const auto segment = std::ranges::upper_bound(log.segments, split, {}, &LogSegment::end);
  if (segment != log.segments.end() && segment->first < split) {
    std::erase_if(crossings, [&](const Crossing& c) { return c.part == segment->first; });
    find_crossings(log, segment->first, split, services, crossings);
    find_crossings(log, split, segment->end, services, crossings);
  }
  std::ranges::stable_sort(crossings, {}, &Crossing::part);
  return crossings;
}

// From 2012 on, a BEGIN names the oldest open transaction. The log's first one can so show a
// transaction that began earlier and then sat idle.
std::optional<TransactionId> open_before(const Log& log, const Services& services) {
  Observer silent;
  LogReader reader(log, log.first, log.end, services.workers, silent);
  std::optional<TransactionId> oldest;
  bool found = false;
  for (std::optional<LogChunk> chunk; !found && (chunk = reader.next());) {
    chunk->for_each_record([&](const Record& record, const LogBlock&) {
      if (record.operation() == Operation::begin_xact && !std::exchange(found, true) &&
          record[record::kFixedLength] >= record::begin_xact::kSize) {
        const TransactionId id = record[record::begin_xact::kOldestOpen];
        oldest = id != TransactionId{} && id < record.transaction() ? std::optional(id) : oldest;
      }
    });
  }
  return oldest;
}

// The transactions that begin at or before `cut` and do not end before it, with their begin LSNs.
absl::flat_hash_map<TransactionId, Lsn> open_at(const Log& log, Lsn cut, const Services& services) {
  absl::flat_hash_map<TransactionId, Lsn> open;
  absl::flat_hash_set<TransactionId> others;
  if (const std::optional<TransactionId> id = open_before(log, services)) {
    open[*id] = {};
  }
  for (const Crossing& crossing : crossings_of(log, cut, services)) {
    if (crossing.ended_here && crossing.part < cut) {
      open.erase(crossing.id);
      others.insert(crossing.id);
    } else if (crossing.begin > cut) {
      others.insert(crossing.id);
    } else if (!others.contains(crossing.id)) {
      open[crossing.id] = std::max(open[crossing.id], crossing.begin);
    }
  }
  return open;
}

// Fills in the open transactions and counts the repeated ones.
void describe_start(StartPoint& point, const absl::flat_hash_map<TransactionId, Lsn>& open,
                    const Log& log, const Services& services) {
  absl::flat_hash_set<TransactionId> begun;
  LogReader reader(log, point.start, point.cut.successor(), services.workers, services.observer);
  while (const std::optional<LogChunk> chunk = reader.next()) {
    chunk->for_each_record([&](const Record& record, const LogBlock& block) {
      const TransactionId id = record.transaction();
      if (record.operation() == Operation::begin_xact) {
        const BeginRecord begin(record);
        if (open.contains(id) || record.lsn == point.cut) {
          point.open.push_back(
              {id, record.lsn,
               services.clock.read(begin.time, block.closed_at_utc(), chunk->segment->zone),
               utf16_to_utf8(begin.name)});
        } else if (!begin.is_system) {
          begun.insert(id);
        }
      } else if (record.operation() == Operation::commit_xact) {
        point.repeated += begun.erase(id);
      } else if (record.operation() == Operation::abort_xact) {
        begun.erase(id);
      }
    });
  }
}

const Log* piece_holding(Source& source, Lsn lsn) {
  const std::vector<Log>& pieces = source.log_pieces();
  const auto log = std::ranges::lower_bound(pieces, lsn, {}, &Log::end);
  return log == pieces.end() || lsn < log->first ? nullptr : &*log;
}

}  // namespace

Lsn oldest_open_lsn(Source& source, Lsn cut) {
  const Log* log = piece_holding(source, cut);
  if (log == nullptr) {
    return cut;
  }
  Lsn oldest = cut;
  for (const auto& [id, begin] : open_at(*log, cut, source.services())) {
    oldest = std::min(oldest, begin);
  }
  return std::max(oldest, log->first);
}

StartPoint find_start_point(Source& source, Lsn cut) {
  const Log* log = piece_holding(source, cut);
  if (log == nullptr) {
    throw InputError("the input has no log at {}; add the log backup that holds it", cut);
  }
  const absl::flat_hash_map<TransactionId, Lsn> open = open_at(*log, cut, source.services());
  const auto oldest = std::ranges::min_element(
      open, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  if (oldest != open.end() && oldest->second < log->first) {
    throw InputError(
        "transaction {} is open at {} and began{} before {}, whose log starts at {}; add the log "
        "backups before it",
        oldest->first, cut, oldest->second.is_null() ? "" : fmt::format(" at {},", oldest->second),
        log->segments.front().file, log->first);
  }
  StartPoint point{cut, oldest == open.end() ? cut : oldest->second};
  describe_start(point, open, *log, source.services());
  return point;
}

}  // namespace trnkit
