#include "backupreader/planner.hpp"

#include <algorithm>

#include "backupreader/log_file.hpp"

namespace trnkit {
namespace {

[[noreturn]] void throw_gap(const Gap& gap) { throw InputError("{}", describe(gap)); }

[[noreturn]] void throw_flaw(const Flaw& flaw) { throw InputError("{}", flaw.message); }

bool is_usable(const BaseEntry* base) { return !base->flaw; }

template <class Test>
const BaseEntry* newest_base(const std::vector<const BaseEntry*>& bases, Test passes) {
  const auto found = std::find_if(bases.rbegin(), bases.rend(), [&](const BaseEntry* base) {
    return is_usable(base) && passes(*base);
  });
  return found == bases.rend() ? nullptr : *found;
}

const BaseEntry* oldest_base(const std::vector<const BaseEntry*>& bases) {
  const auto found = std::ranges::find_if(bases, is_usable);
  return found == bases.end() ? nullptr : *found;
}

}  // namespace

void Warnings::add(const std::string& message) {
  if (given_.insert(message).second) {
    observer_.warn(message);
  }
}

Lsn Planner::end_of_input() const {
  return timeline_.runs().empty() ? Lsn{} : timeline_.runs().back().log.end;
}

Planner::Bases Planner::bases_in(const Run& run) const {
  Bases bases;
  for (const BaseEntry& base : timeline_.bases()) {
    if (run.reaches(base.end)) {
      bases.push_back(&base);
    }
  }
  return bases;
}

void Planner::require_readable(Lsn from, Lsn end) const {
  // A base's own log can cover the start of a log backup that is lost.
  const Run* run = timeline_.run_at(from);
  const bool is_covered = run != nullptr && run->log.end >= end;
  for (const BackupSetPtr& set : timeline_.lost_logs()) {
    if (!is_covered && set->header.end > from && set->header.first < end &&
        !is_awaited(*set->flaw)) {
      throw InputError("{}; no other file holds its log, from {} to {}", set->flaw->message,
                       set->header.first, set->header.end);
    }
  }
  for (const Flaw& flaw : unreadable_) {
    if (!is_covered && !is_awaited(flaw)) {
      throw InputError("{}; as it may hold something that is needed, name the files without it",
                       flaw.message);
    }
  }
  for (const Flaw& flaw : unreadable_) {
    if (!is_awaited(flaw)) {
      warnings_.add("not used: " + flaw.message);
    }
  }
  for (const BackupSetPtr& set : timeline_.sets()) {
    const SetHeader& header = set->header;
    if (set->flaw && !is_awaited(*set->flaw)) {
      // A stream may go on into what is left of the next log backup, and then fail with its flaw.
      if (!header.is_log() || header.first > end || header.end <= end) {
        warnings_.add("not used: " + set->flaw->message);
      }
    } else if (header.end >= from && header.first < end) {
      warn_of_flags(*set, from);
    }
  }
}

void Planner::warn_of_flags(const BackupSet& set, Lsn from) const {
  if ((set.header.flags & mtf::scin::kHasBulkLoggedData) != 0 && set.header.end > from) {
    warnings_.add(
        fmt::format("{} was taken after minimally logged operations, whose rows are not in the log",
                    set.file()));
  }
  if ((set.header.flags & mtf::scin::kIsDamaged) != 0) {
    warnings_.add(fmt::format(
        "SQL Server marked {} as taken from a damaged database; what is read of it is checked",
        set.file()));
  }
}

// A base that cannot be read matters if it shows that the database went on after `reached`.
void Planner::require_no_newer_base(Lsn reached, Lsn end) const {
  LogTime newest_readable;
  for (const BackupSetPtr& set : timeline_.sets()) {
    if (!set->flaw) {
      newest_readable = std::max(newest_readable, set->header.started.local);
    }
  }
  for (const BaseEntry& base : timeline_.bases()) {
    const BackupSetPtr& set = base.differential ? base.differential : base.full;
    const bool lsns_are_stale = set && set->any_stripe().flaw;
    const bool is_newer = base.end > reached || (lsns_are_stale && reached == end_of_input() &&
                                                 base.started >= newest_readable);
    if (base.flaw && !is_awaited(*base.flaw) && is_newer && end > reached) {
      throw_flaw(*base.flaw);
    }
  }
}

void Planner::throw_no_base(const Run* run) const {
  const BaseEntry* flawed = nullptr;
  for (const BaseEntry& base : timeline_.bases()) {
    if (base.flaw && (flawed == nullptr || run == nullptr || base.end <= run->log.end)) {
      flawed = &base;
    }
  }
  const auto& runs = timeline_.runs();
  if (run != nullptr && (flawed == nullptr || !run->reaches(flawed->end))) {
    for (size_t i = run - runs.data(); i-- > 0;) {
      if (oldest_base(bases_in(runs[i])) != nullptr) {
        throw_gap(timeline_.gap_after(runs[i].log.end));
      }
    }
  }
  if (flawed != nullptr) {
    throw_flaw(*flawed->flaw);
  }
  if (!unreadable_.empty()) {
    throw_flaw(unreadable_.front());
  }
  if (!timeline_.bases().empty()) {
    const BaseEntry& oldest = timeline_.bases().front();
    throw InputError(
        "that point is before {}, where the oldest base, {}, ends; add an older full "
        "backup",
        oldest.end, oldest.file);
  }
  throw InputError("the input has log but no base: add a full backup, or the data file (.mdf)");
}

Chain Planner::chain_of(const BaseEntry& base) const {
  Chain chain{base.open(), timeline_.run_at(base.end)->log};
  if (base.full) {
    return chain;
  }
  if (base.end == chain.log.end) {
    chain.log = {{}, base.end, base.end};
  } else if (!holds_checkpoint(chain.log.segments, base.end)) {
    const auto holder =
        std::ranges::upper_bound(chain.log.segments, base.end, {}, &LogSegment::end);
    throw InputError(
        "{} does not hold the checkpoint of {} at {}: it is damaged there, or comes "
        "from a copy of the database that went another way",
        holder->file, base.file, base.end);
  }
  return chain;
}

Log Planner::readable_log() const {
  Log log;
  for (const Run& run : timeline_.runs()) {
    log.segments.append_range(run.log.segments);
  }
  if (!log.segments.empty()) {
    log.first = log.segments.front().first;
    log.end = log.segments.back().end;
  }
  return log;
}

Log Planner::all_log(Lsn from, Lsn end) const {
  require_readable(from, end);
  for (const BaseEntry& base : timeline_.bases()) {
    const BackupSetPtr& set = base.differential ? base.differential : base.full;
    const bool is_covered = timeline_.run_at(base.end) != nullptr;
    if (set && set->flaw && !is_awaited(*set->flaw) && !is_covered && base.first < end &&
        base.end >= from) {
      throw_flaw(*set->flaw);
    }
  }
  const auto first_kept = std::ranges::find_if(
      timeline_.runs(), [](const Run& run) { return run.kept_first.has_value(); });
  for (const Gap& gap : timeline_.gaps()) {
    if (gap.to <= from || gap.from >= end || follow_) {
      continue;
    }
    if (gap.to > first_kept->log.first) {
      throw_gap(gap);
    }
    warnings_.add(describe(gap));
  }
  return readable_log();
}

Log Planner::log_from(Lsn from) const {
  require_readable(from, Lsn::max());
  const Run* run = timeline_.run_at(from);
  const bool log_goes_on = std::ranges::any_of(timeline_.runs(), [&](const Run& later) {
    return later.kept_first && later.log.first > from;
  });
  if (log_goes_on && !follow_) {
    throw_gap(timeline_.gap_after(from));
  }
  Log log{{}, from, from};
  if (run != nullptr && from < run->log.end) {
    const std::vector<LogSegment>& segments = run->log.segments;
    log = {{std::ranges::upper_bound(segments, from, {}, &LogSegment::end), segments.end()},
           from,
           run->log.end};
    log.segments.front().first = from;
  }
  return log;
}

// Changes run to the end of the log backups. A base that was taken after the last of them adds no
// changes, so it is chosen only when there is nothing else to start from.
const Run* Planner::run_for_changes(std::optional<Lsn> from, Lsn end) const {
  const Run* last = nullptr;
  const Run* last_kept = nullptr;
  const Run* last_with_base = nullptr;
  for (const Run& run : timeline_.runs()) {
    if (run.log.first >= end && last != nullptr) {
      // The end lies in a hole, or at its edge.
      if (last->log.end < end && (run.kept_first || last_kept == nullptr) && !follow_) {
        throw_gap(timeline_.gap_after(last->log.end));
      }
      break;
    }
    last = &run;
    last_kept = run.kept_first ? &run : last_kept;
    if (oldest_base(bases_in(run)) != nullptr && (run.kept_first || last_with_base == nullptr)) {
      last_with_base = &run;
    }
  }
  if (follow_ && from && timeline_.run_at(*from) != nullptr) {
    return timeline_.run_at(*from);
  }
  if (last_kept == nullptr || (from && *from > last_kept->log.end)) {
    return last;
  }
  if (last_with_base == nullptr) {
    return last_kept;
  }
  const bool log_is_older = last_with_base > last_kept;
  return follow_ || (log_is_older && !from) ? last_with_base : last_kept;
}

// A base beyond a gap still has a schema to lend to log that has no base of its own.
std::optional<Chain> Planner::detached_chain(Lsn from, Lsn end) const {
  const Run* run = timeline_.run_at(from);
  const auto later = std::ranges::find_if(
      timeline_.bases(), [&](const BaseEntry& base) { return !base.flaw && base.end > from; });
  if (run == nullptr || oldest_base(bases_in(*run)) != nullptr ||
      later == timeline_.bases().end()) {
    return std::nullopt;
  }
  warn_of_the_rest(*run, false, end);
  return Chain{later->open(), run->log};
}

const BaseEntry* Planner::base_for_changes(const Run& run, std::optional<Lsn> from) const {
  const Bases bases = bases_in(run);
  if (!from) {
    return oldest_base(bases);
  }
  if (const auto* base = newest_base(bases, [&](const auto& one) { return one.end <= *from; })) {
    return base;
  }
  const BaseEntry* later = oldest_base(bases);
  if (later != nullptr && *from < run.log.first) {
    if (&run != timeline_.runs().data()) {
      throw_gap(timeline_.gap_after(std::max(*from, timeline_.runs().front().log.first)));
    }
    throw InputError("the log starts at {}, in {}, and so does not reach back to {}", run.log.first,
                     run.first_file, *from);
  }
  return later;
}

void Planner::warn_of_the_rest(const Run& run, bool from_oldest, Lsn end) const {
  const BaseEntry* older = nullptr;
  for (const BaseEntry& base : timeline_.bases()) {
    if (!base.flaw && base.end < run.log.first) {
      older = &base;
    } else if (!base.flaw && base.end > run.log.end && end > run.log.end && !follow_) {
      warnings_.add(
          fmt::format("the log ends at {}, before {} was taken; changes after that are "
                      "in no log backup here",
                      run.log.end, base.file));
      break;
    }
  }
  if (older != nullptr && from_oldest) {
    warnings_.add(fmt::format("starting from a later base than {}, because {}", older->file,
                              describe(timeline_.gap_after(older->end))));
  }
}

Chain Planner::for_changes(std::optional<Lsn> from, Lsn end, bool partial) const {
  const std::vector<BaseEntry>& all = timeline_.bases();
  const auto oldest = std::ranges::find(all, false, &BaseEntry::is_unusable_by_nature);
  require_readable(from.value_or(oldest == all.end() ? Lsn{} : oldest->end), end);
  if (std::optional<Chain> chain = partial && from ? detached_chain(*from, end) : std::nullopt) {
    return std::move(*chain);
  }
  const Run* run = run_for_changes(from, end);
  const BaseEntry* base = run == nullptr ? nullptr : base_for_changes(*run, from);
  if (base == nullptr || (!from && base->end > end)) {
    throw_no_base(run);
  }
  if (from) {
    require_readable(std::min(*from, base->end), end);
  }
  for (const BaseEntry& other : all) {
    // Starting later than a base that cannot be read would silently drop the changes in between.
    if (!from && other.flaw && !other.is_unusable_by_nature && other.end < base->first &&
        run->reaches(other.end)) {
      throw InputError("{}; to start from a later base, name the files without it",
                       other.flaw->message);
    }
  }
  if (!run->kept_first) {
    require_no_newer_base(run->log.end, end);
  }
  warn_of_the_rest(*run, !from, end);
  return chain_of(*base);
}

Chain Planner::for_snapshot(Lsn cut) const {
  const Lsn point = std::min(cut, end_of_input());
  const Run* run = timeline_.run_at(point);
  if (run == nullptr && !timeline_.runs().empty() && point > timeline_.runs().front().log.first) {
    const Gap gap = timeline_.gap_after(point);
    require_readable(gap.from, cut);
    throw_gap(gap);
  }
  const auto is_early_enough = [&](const BaseEntry& one) { return one.end <= point; };
  const BaseEntry* base = run == nullptr ? nullptr : newest_base(bases_in(*run), is_early_enough);
  for (size_t i = timeline_.runs().size(); follow_ && base == nullptr && i-- > 0;) {
    base = newest_base(bases_in(timeline_.runs()[i]), is_early_enough);
  }
  if (base == nullptr) {
    if (!timeline_.bases().empty()) {
      require_readable(timeline_.bases().front().end, cut);
    }
    throw_no_base(run);
  }
  require_readable(base->end, cut);
  require_no_newer_base(point, cut);
  return chain_of(*base);
}

std::vector<Chain> Planner::all_chains() const {
  if (!unreadable_.empty()) {
    throw_flaw(unreadable_.front());
  }
  for (const BackupSetPtr& set : timeline_.sets()) {
    if (set->flaw) {
      throw_flaw(*set->flaw);
    }
  }
  std::vector<Chain> chains;
  for (const BaseEntry& base : timeline_.bases()) {
    if (!base.flaw) {
      chains.push_back(chain_of(base));
    } else if (base.is_unusable_by_nature) {
      warnings_.add("not used: " + base.flaw->message);
    } else {
      throw_flaw(*base.flaw);
    }
  }
  return chains;
}

}  // namespace trnkit
