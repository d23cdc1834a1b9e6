// What `info` prints, for people and as JSON.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "backupreader/timeline.hpp"

namespace trnkit {

struct History {
  Line line;
  Timeline timeline;

  const Branch& tip() const { return *line.back(); }
};

std::string report_for_people(const std::vector<History>& histories);
std::string report_as_json(const std::vector<History>& histories,
                           const std::vector<std::string>& problems);

inline std::string_view database_file_type(const DatabaseFile& file) {
  return file.is_log ? "log file" : "data file";
}

inline std::pair<Lsn, Lsn> lsns_of(const DatabaseFile& file) {
  return file.log.empty() ? std::pair(file.checkpoint, file.checkpoint)
                          : std::pair(file.log.front().first, file.log.back().end);
}

inline u64 stored_bytes_of(const BackupSet& set) {
  u64 bytes = 0;
  for (const StripePtr& stripe : set.stripes) {
    bytes += stripe ? stripe->stored_bytes : 0;
  }
  return bytes;
}

// "2026-03-14T09:26:53-05:00": headers have no fractions of a second.
inline std::string started_text(const SetHeader& header) {
  constexpr size_t kSecondsEnd = 19;
  return to_string(header.started).erase(kSecondsEnd, 4);
}

inline bool has_flag(const SetHeader& header, u32 flag) { return (header.flags & flag) != 0; }

}  // namespace trnkit
