// Summaries of backups, kept in the user's cache folder. Any of its files may be deleted at any
// time. One that is damaged, of another version or someone else's is made anew.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "base/observer.hpp"

namespace trnkit {

// Consecutive segments that lie in one backup or log file, and share what is known of the zone.
std::vector<Log> split_by_file(const Log& log);

// The place for one summary of the files under some paths, as they are now. `kind` names all else
// that the summary depends on.
class CacheEntry {
 public:
  CacheEntry(std::string_view kind, const std::vector<std::string>& paths);

  // Nothing if a file has come, gone or changed since it was written.
  std::optional<std::string> read() const;
  void write(const std::string& summary, Observer& observer) const;

 private:
  std::string key_;
  std::filesystem::path path_;  // empty if nothing can be kept
};

// What `make` gave when it was last called for the same `kind` and the same, unchanged log of one
// file; or else what it gives now.
std::string cached_summary(std::string_view kind, const Log& file, Observer& observer,
                           const std::function<std::string()>& make);

// A summary is a series of arrays of plain structures.
template <class Array, class T = Array::value_type>
void append_array(std::string& summary, const Array& items) {
  static_assert(std::is_trivially_copyable_v<T>);
  const u64 count = items.size();
  summary.append(reinterpret_cast<const char*>(&count), sizeof(count));
  summary.append(reinterpret_cast<const char*>(items.data()), count * sizeof(T));
}

// Takes an array off the front of a summary, and adds its items to `items`.
template <class Array, class T = Array::value_type>
void take_array(ByteView& summary, Array& items) {
  const u64 count = summary.get<u64>(0);
  summary = summary.from(sizeof(count));
  const ByteView bytes = summary.first(std::min<u64>(count, summary.size()) * sizeof(T));
  items.resize(items.size() + count);
  put({reinterpret_cast<u8*>(items.data() + items.size() - count), bytes.size()}, 0, bytes);
  summary = summary.from(bytes.size());
}

}  // namespace trnkit
