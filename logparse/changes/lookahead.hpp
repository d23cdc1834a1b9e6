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
  // Takes the next chunk, which must last. With `loads`, it reads on all threads the base's pages
  // that they need.
  void start(Database& database, const LogChunk& chunk, bool loads, Workers& workers);

  // Call before redoing the records from `first` on. Returns where to call again.
  size_t advance(const PageStore& pages, size_t first);

 private:
  struct RowPlace {
    const ShadowPage* page;
    u32 record;
    u16 slot;
  };

  std::vector<RowPlace> rows_;
  size_t next_row_ = 0;
  std::span<const Record> records_;
  u64 evictions_ = 0;  // as of start(): another can have freed one of the pages
};

}  // namespace trnkit
