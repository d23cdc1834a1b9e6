// A cache file is named after a hash of its key. It holds a format line, the key, the summary and
// a CRC of all that. It is written under another name and renamed, so readers never see a part.
#include "engine/index_cache.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kIndexFormat = "trnkit index 1\n";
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

void append_header_time(std::string& key, const std::optional<CommitTime>& time) {
  key += time ? to_string(*time) : "-";
}

// Any write to a file moves its ctime, which no program can set back.
std::optional<std::string> index_key(std::string_view kind, const Log& file) {
  const LogSegment& first = file.segments.front();
  std::string key = fmt::format("{}{}\n", kIndexFormat, kind);
  for (const std::string& path : first.paths) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
      return std::nullopt;
    }
    key += fmt::format("{} {} {} {}.{} {}.{}\n", status.st_dev, status.st_ino, status.st_size,
                       status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
  }
  append_header_time(key, first.zone.before);
  append_header_time(key, first.zone.after);
  return fmt::format("{} {} {} {}\n", key, file.first, file.end, file.segments.size());
}

std::optional<std::string> read_index(const fs::path& path, const std::string& key) {
  struct stat status {};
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
  return stored.substr(key.size(), end - key.size());
}

// Backups are deleted sooner or later, and their indexes must not pile up.
void prune_indexes(const fs::path& folder) {
  const auto oldest_kept = fs::file_time_type::clock::now() - kIndexLifetime;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const bool is_ours = entry.path().filename().string().find(kIndexSuffix) != std::string::npos;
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
        previous->zone.before != segment.zone.before ||
        previous->zone.after != segment.zone.after) {
      files.push_back({.first = segment.first});
    }
    files.back().segments.push_back(segment);
    files.back().end = segment.end;
  }
  return files;
}

std::string cached_summary(std::string_view kind, const Log& file, Observer& observer,
                           const std::function<std::string()>& make) {
  const fs::path folder = index_folder();
  const std::optional<std::string> key = index_key(kind, file);
  if (folder.empty() || !key) {
    return make();
  }
  const fs::path path =
      folder / fmt::format("{:016x}{}", std::hash<std::string>()(*key), kIndexSuffix);
  if (std::optional<std::string> summary = read_index(path, *key)) {
    return std::move(*summary);
  }
  std::string summary = make();
  if (!write_index(path, *key + summary)) {
    observer.note(fmt::format("cannot keep an index in {}: {}", folder.string(), errno_text()));
  }
  return summary;
}

}  // namespace trnkit
