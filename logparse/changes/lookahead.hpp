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

// Reads, on all threads, the base's pages that these next records will need.
void load_pages_ahead(Database& database, std::span<const Record> records, Workers& workers);

// Brings the rows that the first few records change into the cache, and says for how many.
size_t prefetch_rows(const PageStore& pages, std::span<const Record> records);

}  // namespace trnkit
