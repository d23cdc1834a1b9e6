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
  chunk.visits.reserve(chunk.picked.capacity());
  PageId last;
  chunk.for_each_record([&](const Record& record, const LogBlock&) {
    const Operation operation = record.operation();
    if (!record.is_compensation() && !needs_redo(record) &&
        (operation < Operation::begin_xact || operation > Operation::abort_xact)) {
      return;
    }
    if (names_page(record) && std::exchange(last, record.page()) != record.page()) {
      chunk.visits.emplace_back() = {last, record.slot(), static_cast<u32>(chunk.picked.size())};
    }
    chunk.picked.emplace_back() = record;
  });
}

// The records themselves are still in another core's cache, so few of them are read here.
void Lookahead::start(Database& database, const LogChunk& chunk, bool loads, Workers& workers) {
  std::vector<PageStore::Wanted> wanted;
  absl::flat_hash_set<PageId> seen;
  records_ = chunk.picked;
  rows_.clear();
  for (const PageVisit& visit : chunk.visits) {
    const Record& record = records_[visit.record];
    if (const ShadowPage* page = database.pages.find(visit.page)) {
      rows_.emplace_back() = {page, visit.record, visit.slot};
    } else if (record.operation() == Operation::format_page) {
      seen.insert(visit.page);
    } else if (loads && needs_redo(record) && !changes_allocation(record) &&
               database.catalog.is_tracked(record.allocation_unit()) &&
               seen.insert(visit.page).second) {
      wanted.push_back({visit.page, record[record::kPreviousPageLsn]});
    }
  }
  std::ranges::sort(wanted, {}, &PageStore::Wanted::id);
  database.pages.load_ahead(wanted, workers);
  next_row_ = 0;
  evictions_ = database.pages.evictions();
}

// Reaching a row takes three loads that each wait for the one before. So each is asked for some
// rows earlier than the next, and all of them while other records are redone.
size_t Lookahead::advance(const PageStore& pages, size_t first) {
  constexpr size_t kGroup = 12;
  constexpr size_t kStep = 8;
  if (pages.evictions() != evictions_) {
    return records_.size();
  }
  const size_t end = std::min(first + kGroup, records_.size());
  for (size_t later = end; later < std::min(end + kGroup, records_.size()); ++later) {
    prefetch_bytes(records_[later].bytes);
  }
  for (; next_row_ < rows_.size() && rows_[next_row_].record < end; ++next_row_) {
    const auto ahead = [&](size_t steps) -> const RowPlace& {
      return rows_[std::min(next_row_ + steps * kStep, rows_.size() - 1)];
    };
    ahead(3).page->prefetch_header();
    ahead(2).page->prefetch_slot(ahead(2).slot);
    ahead(1).page->prefetch_row(ahead(1).slot);
  }
  return end;
}

}  // namespace trnkit
