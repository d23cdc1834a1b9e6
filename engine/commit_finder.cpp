// An overview of an input lists its unbroken pieces with their stretches, and then the files that
// hold them, all in the arrays of index_cache.hpp.
#include "engine/commit_finder.hpp"

#include <algorithm>
#include <atomic>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "backupreader/survey.hpp"
#include "engine/index_cache.hpp"
#include "engine/time_index.hpp"

namespace trnkit {
namespace {

struct PieceEntry {
  Lsn first;
  Lsn end;
};

struct HolderEntry {
  Lsn end;
  Guid backup;
};

constexpr absl::string_view kPathSeparator("\0", 1);

class WarningWatch : public Observer {
 public:
  explicit WarningWatch(Observer& told) : told_(told) {}

  void progress(std::string_view activity, u64 done, u64 total) override {
    told_.progress(activity, done, total);
  }
  void note(std::string_view message) override { told_.note(message); }
  void warn(std::string_view message) override {
    has_warned_ = true;
    told_.warn(message);
  }

  bool has_warned() const { return has_warned_; }

 private:
  Observer& told_;
  std::atomic<bool> has_warned_ = false;
};

std::string make_overview(Source& source) {
  std::vector<PieceEntry> pieces;
  std::string stretches;
  for (const IndexedLog& piece : summarise_log(source.log_pieces(), source.services()).pieces) {
    pieces.push_back({piece.first, piece.end});
    append_array(stretches, piece.stretches);
    append_array(stretches, piece.backup_times);
  }
  std::vector<HolderEntry> holders;
  std::string paths;
  for (const Log& piece : source.log_pieces()) {
    for (const Log& file : split_by_file(piece)) {
      holders.push_back({file.end, file.segments.front().backup});
      append_array(paths, absl::StrJoin(file.segments.front().paths, kPathSeparator));
    }
  }
  std::string overview;
  append_array(overview, pieces);
  append_array(overview, holders);
  return overview + stretches + paths;
}

std::string cached_overview(const SourceOptions& options, Observer& observer) {
  const CacheEntry entry(
      fmt::format("overview {:?} {:?} {:?}", options.database, options.fork, options.timezone),
      options.paths);
  if (std::optional<std::string> overview = entry.read()) {
    return std::move(*overview);
  }
  WarningWatch watch(observer);
  Source source(options, watch);
  std::string overview = make_overview(source);
  // A fault may pass, and one that stays must be told again.
  if (!watch.has_warned() && source.inventory().is_flawless()) {
    entry.write(overview, observer);
  }
  return overview;
}

}  // namespace

CommitFinder::CommitFinder(const SourceOptions& options, Observer& observer) {
  commits_.emplace(
      read_overview(cached_overview(options, observer)), ServerClock(options.timezone),
      [this](const Stretch& stretch) { return read_stretch(log_at(stretch.first.lsn), stretch); });
}

std::vector<IndexedLog> CommitFinder::read_overview(ByteView overview) {
  std::vector<PieceEntry> piece_entries;
  std::vector<HolderEntry> holder_entries;
  take_array(overview, piece_entries);
  take_array(overview, holder_entries);
  std::vector<IndexedLog> pieces;
  for (const PieceEntry& entry : piece_entries) {
    IndexedLog& piece = pieces.emplace_back(IndexedLog{entry.first, entry.end});
    take_array(overview, piece.stretches);
    take_array(overview, piece.backup_times);
  }
  for (const HolderEntry& entry : holder_entries) {
    std::string paths;
    take_array(overview, paths);
    holders_.push_back({entry.end, entry.backup, absl::StrSplit(paths, kPathSeparator)});
  }
  return pieces;
}

const Log& CommitFinder::log_at(Lsn lsn) {
  constexpr size_t kMostOpen = 64;  // each archive keeps a descriptor
  const Holder& holder = *std::ranges::upper_bound(holders_, lsn, {}, &Holder::end);
  if (const auto found = open_.find(holder.end); found != open_.end()) {
    return found->second;
  }
  if (open_.size() == kMostOpen) {
    open_.clear();
  }
  return open_.emplace(holder.end, log_in_files(holder.paths, holder.backup)).first->second;
}

}  // namespace trnkit
