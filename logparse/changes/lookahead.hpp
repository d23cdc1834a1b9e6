// The log as redo wants it: only the records that matter, with their pages read beforehand and
// their rows in the cache. None of this changes a result.
#pragma once

#include "logparse/changes/database.hpp"
#include "logparse/pages/redo.hpp"
#include "logparse/records/log_reader.hpp"

namespace trnkit {

inline bool needs_redo(const Record& record) {
  return (record.context() != Context::index_leaf ||
          record.operation() == Operation::format_page) &&
         affects_rows(record);
}

// A LogReader::Picker.
void pick_records_to_replay(LogChunk& chunk);

class Lookahead {
 public:
  // With `loads`, other threads read the base's pages that a chunk needs.
  Lookahead(Database& database, bool loads, Workers& workers)
      : database_(database), loads_(loads), workers_(workers) {}

  // Takes the next chunk, which must last, and the one after it if that is ready.
  void start(const LogChunk& chunk, const LogChunk* following);

  // Call before redoing the records from `first` on. Returns where to call again.
  size_t advance(size_t first);

 private:
  void plan(const LogChunk& chunk);

  Database& database_;
  bool loads_;
  Workers& workers_;
  const LogChunk* chunk_ = nullptr;
  size_t next_visit_ = 0;

  // For each visit of this chunk, and of the one that was planned last.
  std::vector<const PageTable::Entry*> entries_;
  std::vector<const PageTable::Entry*> planned_entries_;
  bool is_planned_ = false;

  // Pages that were not whole when those chunks were planned.
  absl::flat_hash_set<PageId> expected_;
  absl::flat_hash_set<PageId> planned_expected_;
};

}  // namespace trnkit
