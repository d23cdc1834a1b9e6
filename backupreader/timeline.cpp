#include "backupreader/timeline.hpp"

#include <algorithm>

#include "backupreader/backup_base.hpp"
#include "format/checksum.hpp"

namespace trnkit {

struct Timeline::Piece {
  enum class Origin : u8 { log_backup, log_file, base };  // in order of preference

  LogSegment segment;  // without bytes for an empty log backup, or a data file's checkpoint
  Origin origin;
};

namespace {

std::string_view folder_of(const DatabaseFile& file) {
  const std::string_view path = file.file->path();
  return path.substr(0, path.rfind('/') + 1);
}

// Copies of a database's files can go separate ways without a restore, and so on the same fork.
// They then differ where the shorter of two overlapping stretches ends.
std::optional<std::string> conflict_between(const LogSegment& a, const LogSegment& b) {
  const auto end_block = [](const LogSegment& one) {
    return one.first_block + one.size / kSectorSize;
  };
  const u64 end = std::min(end_block(a), end_block(b));
  const u64 first = std::max<u64>({a.first_block, b.first_block, end - std::min<u64>(end, 8)});
  if (a.vlf != b.vlf || first >= end) {
    return std::nullopt;
  }
  std::array<std::string, 2> bytes;
  for (size_t i = 0; const LogSegment* one : {&a, &b}) {
    bytes[i].resize((end - first) * kSectorSize);
    one->bytes->read((first - one->first_block) * kSectorSize, writable(bytes[i++]));
  }
  if (bytes[0] == bytes[1]) {
    return std::nullopt;
  }
  return fmt::format(
      "{} and {} hold different log before {}: they come from copies of the database "
      "that went separate ways, or one is damaged; name only one of them",
      a.file, b.file, Lsn{a.vlf, static_cast<u32>(end), 1});
}

}  // namespace

std::shared_ptr<const Base> BaseEntry::open() const {
  return full ? open_backup_base(*full, differential.get()) : open_data_files(data_files);
}

Timeline::Timeline(const Line& line) {
  std::vector<Piece> pieces;
  Lsn limit = Lsn::max();
  for (size_t i = line.size(); i-- > 0;) {
    add_branch(*line[i], limit, pieces);
    limit = std::min(limit, line[i]->fork.start);
  }
  std::ranges::stable_sort(sets_, {}, [](const BackupSetPtr& set) { return set->header.end; });
  for (const BackupSetPtr& set : sets_) {
    if (!set->header.is_log()) {
      add_backup_base(set);
    }
  }
  std::ranges::stable_sort(bases_, {}, &BaseEntry::end);
  std::ranges::stable_sort(
      pieces, {}, [](const Piece& piece) { return std::pair(piece.segment.first, piece.origin); });
  for (Piece& piece : pieces) {
    add_to_runs(std::move(piece));
  }
  for (const BackupSetPtr& set : sets_) {
    const Run* run = set->flaw ? run_at(set->header.first) : nullptr;
    if (set->flaw && set->header.is_log() && (run == nullptr || run->log.end < set->header.end)) {
      lost_logs_.push_back(set);
    }
  }
  add_zone_evidence();
  find_gaps();
}

void Timeline::add_branch(const Branch& branch, Lsn limit, std::vector<Piece>& pieces) {
  using enum Piece::Origin;
  const auto add = [&](LogSegment segment, Piece::Origin origin) {
    if (segment.first < limit) {
      segment.end = std::min(segment.end, limit);
      pieces.push_back({std::move(segment), origin});
    }
  };
  for (const BackupSetPtr& set : branch.sets) {
    const SetHeader& header = set->header;
    if (header.is_log() ? header.first >= limit : header.end > limit) {
      continue;
    }
    sets_.push_back(set);
    for (const LogSegment& segment : set->log) {
      add(segment, header.is_log() ? log_backup : base);
    }
    if (set->log.empty() && !set->flaw) {
      add({.file = set->file(), .first = header.end, .end = header.end},
          header.is_log() ? log_backup : base);
    }
  }
  for (const DatabaseFilePtr& file : branch.files) {
    for (const LogSegment& segment : file->log) {
      add(segment, log_file);
    }
    if (file->is_primary() && file->checkpoint < limit) {
      add_data_files(branch, file);
      add({.file = file->file->path(), .first = file->checkpoint, .end = file->checkpoint}, base);
    }
  }
}

void Timeline::add_backup_base(const BackupSetPtr& set) {
  const SetHeader& header = set->header;
  BaseEntry entry{set->file(), header.first, header.end, set};
  entry.flaw = set->flaw;
  entry.started = header.started.local;
  entry.is_unusable_by_nature = (!header.is_full() && !header.is_differential()) ||
                                (header.flags & mtf::scin::kIsSnapshot) != 0;
  if (header.is_differential()) {
    const auto full = std::ranges::find_if(bases_, [&](const BaseEntry& other) {
      return other.full && !other.differential && other.full->header.id == header.differential_base;
    });
    entry.differential = set;
    entry.full = full == bases_.end() ? nullptr : full->full;
    entry.is_unusable_by_nature |= !entry.full;
    if (!entry.flaw) {
      entry.flaw = entry.full ? entry.full->flaw
                              : Flaw{Flaw::Kind::incomplete, set->file(),
                                     fmt::format("{} is a differential backup whose full backup is "
                                                 "not in the input",
                                                 set->file())};
    }
  }
  bases_.push_back(std::move(entry));
}

// Where there are several copies of a secondary file, the one beside the primary belongs to it.
void Timeline::add_data_files(const Branch& branch, const DatabaseFilePtr& primary) {
  BaseEntry entry{primary->file->path(), primary->checkpoint, primary->checkpoint};
  entry.data_files = {primary};
  std::map<u16, std::vector<DatabaseFilePtr>> by_id;
  for (const DatabaseFilePtr& file : branch.files) {
    if (!file->is_log && !file->is_primary()) {
      by_id[file->id].push_back(file);
    }
  }
  const auto primaries = std::ranges::count_if(branch.files, &DatabaseFile::is_primary);
  for (auto& [id, copies] : by_id) {
    if (copies.size() > 1 || primaries > 1) {
      std::erase_if(copies,
                    [&](const auto& copy) { return folder_of(*copy) != folder_of(*primary); });
    }
    if (copies.size() == 1) {
      entry.data_files.push_back(copies.front());
    } else {
      entry.flaw = Flaw{Flaw::Kind::unsupported, entry.file,
                        fmt::format("it is unclear which copy of data file {} belongs to {}; keep "
                                    "each copy of the database in a folder of its own",
                                    id, entry.file)};
    }
  }
  bases_.push_back(std::move(entry));
}

void Timeline::add_to_runs(Piece piece) {
  LogSegment& segment = piece.segment;
  if (runs_.empty() || runs_.back().log.end < segment.first) {
    runs_.push_back({{{}, segment.first, segment.first}, segment.file, segment.file});
  }
  Run& run = runs_.back();
  if (piece.origin != Piece::Origin::base && !run.kept_first) {
    run.kept_first = segment.first;
    run.first_kept_file = segment.file;
  }
  std::vector<LogSegment>& segments = run.log.segments;
  if (piece.origin == Piece::Origin::log_file && run.only_log_files && !conflict_) {
    // Of this VLF there can be a segment from each file so far.
    for (size_t i = segments.size(); i-- > 0 && segments[i].vlf == segment.vlf && !conflict_;) {
      conflict_ = conflict_between(segments[i], segment);
    }
  }
  run.only_log_files &= piece.origin == Piece::Origin::log_file || !segment.bytes;
  if (segment.end > run.log.end) {
    segment.first = run.log.end;
    run.log.end = segment.end;
    run.last_file = segment.file;
    segments.push_back(std::move(segment));
  }
}

void Timeline::add_zone_evidence() {
  auto next = sets_.begin();
  for (Run& run : runs_) {
    for (LogSegment& segment : run.log.segments) {
      while (next != sets_.end() && (*next)->header.end <= segment.first) {
        ++next;
      }
      if (next != sets_.begin()) {
        segment.zone.before = next[-1]->header.started;
      } else if (next != sets_.end() && (*next)->header.started != segment.zone.after) {
        // A chain's first log backup holds the log of its full backup too.
        segment.zone.before = (*next)->header.started;
      }
    }
  }
}

// A hole is no gap if no log was meant to be kept there: before a base that starts the first
// chain, before a base with no log after it, or among the inactive VLFs of a log file.
void Timeline::find_gaps() {
  bool kept_before = false;
  for (size_t i = 1; i < runs_.size(); ++i) {
    const Run& before = runs_[i - 1];
    const Run& run = runs_[i];
    kept_before |= before.kept_first.has_value();
    const bool has_base_before = std::ranges::any_of(
        bases_, [&](const BaseEntry& base) { return base.end < run.log.first && !base.flaw; });
    const bool starts_chain = std::ranges::any_of(
        bases_, [&](const BaseEntry& base) { return base.full && base.first == run.log.first; });
    const bool is_inactive = before.only_log_files && run.only_log_files && !has_base_before &&
                             before.last_file == run.first_file;
    if (run.kept_first && (kept_before || !starts_chain) && !is_inactive) {
      gaps_.push_back(gap_after(before.log.end));
    }
  }
}

const Run* Timeline::run_at(Lsn lsn) const {
  const auto run =
      std::ranges::lower_bound(runs_, lsn, {}, [](const Run& one) { return one.log.end; });
  return run != runs_.end() && run->reaches(lsn) ? &*run : nullptr;
}

Gap Timeline::gap_after(Lsn lsn) const {
  const auto next =
      std::ranges::upper_bound(runs_, lsn, {}, [](const Run& one) { return one.log.first; });
  Gap gap{lsn, lsn};
  if (next != runs_.begin()) {
    gap.from = next[-1].log.end;
    gap.file_before = next[-1].last_file;
  }
  if (next != runs_.end()) {
    gap.to = next->log.first;
    gap.file_after = next->kept_first == gap.to ? next->first_kept_file : next->first_file;
  }
  return gap;
}

}  // namespace trnkit
