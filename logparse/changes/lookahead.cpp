#include "logparse/changes/lookahead.hpp"

#include <algorithm>

namespace trnkit {
namespace {

bool names_page(const Record& record) {
  return changes_page(record.operation()) && record.bytes.size() >= record::kPageHeaderSize;
}

}  // namespace

// Half of a usual log is locks, secondary indexes and maps that say nothing about rows.
void pick_records_to_replay(LogChunk& chunk) {
  constexpr size_t kUsualRecordSize = 192;
  chunk.picked.reserve(chunk.bytes.size() / kUsualRecordSize);
  chunk.for_each_record([&](const Record& record, const LogBlock&) {
    const Operation operation = record.operation();
    if (record.is_compensation() || needs_redo(record) ||
        (operation >= Operation::begin_xact && operation <= Operation::abort_xact)) {
      chunk.picked.push_back(record);
    }
  });
}

void load_pages_ahead(Database& database, std::span<const Record> records, Workers& workers) {
  constexpr size_t kPrefetchDistance = 24;
  if (!database.pages.is_past_base()) {
    return;
  }
  std::vector<PageStore::Wanted> wanted;
  absl::flat_hash_set<PageId> seen;
  PageId last;
  for (size_t i = 0; i < records.size(); ++i) {
    prefetch_bytes(records[std::min(i + kPrefetchDistance, records.size() - 1)].bytes);
    const Record& record = records[i];
    if (!names_page(record) || std::exchange(last, record.page()) == record.page() ||
        database.pages.find(last) != nullptr) {
      continue;
    }
    const bool formats = record.operation() == Operation::format_page;
    if ((formats || database.catalog.is_tracked(record.allocation_unit())) &&
        seen.insert(last).second && !formats && needs_redo(record) && !changes_allocation(record)) {
      wanted.push_back({last, record[record::kPreviousPageLsn]});
    }
  }
  std::ranges::sort(wanted, {}, &PageStore::Wanted::id);
  database.pages.load_ahead(wanted, workers);
}

// Reaching a row takes three loads that each wait for the one before. Doing each step for many
// records at once lets their waits overlap.
size_t prefetch_rows(const PageStore& pages, std::span<const Record> records) {
  constexpr size_t kGroup = 48;
  records = records.first(std::min(records.size(), kGroup));
  std::array<std::pair<const ShadowPage*, u16>, kGroup> rows;
  size_t count = 0;
  PageId last;
  for (const Record& record : records) {
    if (names_page(record) && std::exchange(last, record.page()) != record.page()) {
      if (const ShadowPage* page = pages.find(last)) {
        page->prefetch_header();
        rows[count++] = {page, record.slot()};
      }
    }
  }
  for (const auto& [page, slot] : std::span(rows).first(count)) {
    page->prefetch_slot(slot);
  }
  for (const auto& [page, slot] : std::span(rows).first(count)) {
    page->prefetch_row(slot);
  }
  return records.size();
}

}  // namespace trnkit
