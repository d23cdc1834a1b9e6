// A cache file is named after a hash of what it describes. It holds a format line, the key, the
// summary and a CRC of all that. It is written under another name and renamed, so readers never
// see a part.
#include "engine/index_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "backupreader/file_list.hpp"
#include "base/error.hpp"

namespace trnkit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexFormat = "trnkit index 2\n";
constexpr std::string_view kIndexSuffix = ".index";
constexpr auto kIndexLifetime = std::chrono::days(30);

u32 crc_of(ByteView bytes) { return crc32_z(0, bytes.data(), bytes.size()); }

// Empty if the user has none.
fs::path index_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && cache[0] == '/') {
    return fs::path(cache) / "trnkit/index";
  }
  return home != nullptr && home[0] == '/' ? fs::path(home) / ".cache/trnkit/index" : fs::path();
}

std::string header_time(const std::optional<CommitTime>& time) {
  return time ? to_string(*time) : "-";
}

std::optional<std::string> read_index(const fs::path& path, const std::string& key) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
    return std::nullopt;
  }
  constexpr size_t kMostSize = size_t{1} << 30;
  std::string stored(std::min<size_t>(status.st_size, kMostSize), '\0');
  std::ifstream(path, std::ios::binary).read(stored.data(), std::ssize(stored));
  if (stored.size() < key.size() + sizeof(u32) || !stored.starts_with(key)) {
    return std::nullopt;
  }
  const size_t end = stored.size() - sizeof(u32);
  if (ByteView(stored).get<u32>(end) != crc_of(ByteView(stored).first(end))) {
    return std::nullopt;
  }
  stored.resize(end);
  return std::move(stored.erase(0, key.size()));
}

// Backups are deleted sooner or later, and their indexes must not pile up.
void prune_indexes(const fs::path& folder) {
  const auto oldest_kept = fs::file_time_type::clock::now() - kIndexLifetime;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const bool is_ours = entry.path().filename().string().contains(kIndexSuffix);
    if (is_ours && entry.last_write_time(ignored) < oldest_kept) {
      fs::remove(entry.path(), ignored);
    }
  }
}

// False, with errno set, if it cannot.
bool write_index(const fs::path& path, std::string content) {
  std::error_code ignored;
  fs::create_directories(path.parent_path().parent_path(), ignored);
  mkdir(path.parent_path().c_str(), S_IRWXU);
  static std::once_flag pruned;
  std::call_once(pruned, prune_indexes, path.parent_path());

  const u32 crc = crc_of(content);
  content.append(reinterpret_cast<const char*>(&crc), sizeof(crc));
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) {
    return false;
  }
  const bool written = write(descriptor, content.data(), content.size()) == std::ssize(content);
  if (close(descriptor) == 0 && written && rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  unlink(draft.c_str());
  return false;
}

}  // namespace

std::vector<Log> split_by_file(const Log& log) {
  std::vector<Log> files;
  for (const LogSegment& segment : log.segments) {
    const LogSegment* previous = files.empty() ? nullptr : &files.back().segments.back();
    if (previous == nullptr || previous->paths != segment.paths ||
        previous->backup != segment.backup || previous->zone.before != segment.zone.before ||
        previous->zone.after != segment.zone.after) {
      files.push_back({.first = segment.first});
    }
    files.back().segments.push_back(segment);
    files.back().end = segment.end;
  }
  return files;
}

CacheEntry::CacheEntry(std::string_view kind, const std::vector<std::string>& paths)
    : key_(fmt::format("{}{}\n", kIndexFormat, kind)) {
  std::string subject = key_;
  for (const std::string& path : paths) {
    std::error_code ignored;
    subject += fs::absolute(path, ignored).string() + '\0';
  }
  const std::vector<ListedFile> files = list_files(paths, false);
  for (const ListedFile& file : files) {
    fmt::format_to(std::back_inserter(key_), "{} {} {} {}{}", file.facts.st_dev, file.facts.st_ino,
                   fmt::join(file.version(), " "), file.path, '\0');
  }
  key_ += '\n';
  const bool all_found = std::ranges::all_of(
      paths, [](const std::string& path) { return access(path.c_str(), F_OK) == 0; });
  if (const fs::path folder = index_folder(); all_found && !folder.empty()) {
    path_ = folder / fmt::format("{:016x}{}", std::hash<std::string>()(subject), kIndexSuffix);
  }
}

std::optional<std::string> CacheEntry::read() const {
  return path_.empty() ? std::nullopt : read_index(path_, key_);
}

void CacheEntry::write(const std::string& summary, Observer& observer) const {
  if (!path_.empty() && !write_index(path_, key_ + summary)) {
    observer.note(
        fmt::format("cannot keep an index in {}: {}", path_.parent_path().string(), errno_text()));
  }
}

std::string cached_summary(std::string_view kind, const Log& file, Observer& observer,
                           const std::function<std::string()>& make) {
  const LogSegment& first = file.segments.front();
  const CacheEntry entry(fmt::format("{}\n{} {} {} {} {} {}", kind, to_hex(first.backup),
                                     header_time(first.zone.before), header_time(first.zone.after),
                                     file.first, file.end, file.segments.size()),
                         first.paths);
  std::optional<std::string> summary = entry.read();
  if (!summary) {
    entry.write(summary.emplace(make()), observer);
  }
  return std::move(*summary);
}

}  // namespace trnkit
