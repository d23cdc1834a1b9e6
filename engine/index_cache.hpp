// Summaries of backups, kept in the user's cache folder. Any of its files may be deleted at any
// time. One that is damaged, of another version or someone else's is made anew.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "base/observer.hpp"

namespace trnkit {

// Consecutive segments that lie in one backup or log file, and share what is known of the zone.
std::vector<Log> split_by_file(const Log& log);

// What `make` gave when it was last called for the same `kind` and the same, unchanged log of one
// file; or else what it gives now. `kind` names all else that the summary depends on.
std::string cached_summary(std::string_view kind, const Log& file, Observer& observer,
                           const std::function<std::string()>& make);

// A summary is a series of arrays of plain structures.
template <class T>
void append_array(std::string& summary, const std::vector<T>& items) {
  static_assert(std::is_trivially_copyable_v<T>);
  const u64 count = items.size();
  summary.append(reinterpret_cast<const char*>(&count), sizeof(count));
  summary.append(reinterpret_cast<const char*>(items.data()), count * sizeof(T));
}

// Takes an array off the front of a summary, and adds its items to `items`.
template <class T>
void take_array(ByteView& summary, std::vector<T>& items) {
  const u64 count = summary.get<u64>(0);
  summary = summary.from(sizeof(count));
  for (u64 i = 0; i < count; ++i) {
    items.push_back(summary.get<T>(i * sizeof(T)));
  }
  summary = summary.from(count * sizeof(T));
}

}  // namespace trnkit
