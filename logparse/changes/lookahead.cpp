#include "logparse/changes/lookahead.hpp"

#include <algorithm>

namespace trnkit {
namespace {

constexpr size_t kGroup = 12;

[[gnu::always_inline]] inline void prefetch_records(std::span<const Record> records, size_t first) {
  for (size_t i = first; i < std::min(first + kGroup, records.size()); ++i) {
    prefetch_bytes(records[i].bytes);
  }
}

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
  std::array<PageId, 2> newest;
  chunk.for_each_record([&](const Record& record, const LogBlock&) {
    const Operation operation = record.operation();
    if (!record.is_compensation() && !needs_redo(record) &&
        (operation < Operation::begin_xact || operation > Operation::abort_xact)) {
      return;
    }
    // A page that was just formatted is in the cache.
    if (names_page(record) && std::exchange(last, record.page()) != record.page() &&
        !std::ranges::contains(newest, last)) {
      const bool formats = operation == Operation::format_page;
      chunk.visits.emplace_back() = {last, record.slot(), formats,
                                     static_cast<u32>(chunk.picked.size())};
      if (formats) {
        newest = {last, newest[0]};
      }
    }
    chunk.picked.emplace_back() = record;
  });
}

// The records themselves are still in another core's cache, so few of them are read here.
void Lookahead::plan(const LogChunk& chunk) {
  planned_entries_.clear();
  planned_expected_.clear();
  for (const PageVisit& visit : chunk.visits) {
    planned_entries_.push_back(&database_.pages.kept()[visit.page]);
    __builtin_prefetch(planned_entries_.back());
  }
  std::vector<const Record*> strangers;  // the first of each page that is not whole
  for (size_t i = 0; loads_ && i < chunk.visits.size(); ++i) {
    const PageVisit& visit = chunk.visits[i];
    if (planned_entries_[i]->page() == nullptr && !expected_.contains(visit.page) &&
        planned_expected_.insert(visit.page).second && !visit.formats) {
      strangers.push_back(&chunk.picked[visit.record]);
      prefetch_bytes(strangers.back()->bytes.first(record::kPageHeaderSize));
    }
  }
  std::vector<KeptPages::Wanted> wanted;
  for (const Record* record : strangers) {
    if (needs_redo(*record) && !changes_allocation(*record) &&
        record->operation() != Operation::format_page &&
        database_.catalog.is_tracked(record->allocation_unit())) {
      wanted.push_back({record->page(), (*record)[record::kPreviousPageLsn]});
    }
  }
  std::ranges::sort(wanted, {}, &KeptPages::Wanted::id);
  database_.pages.begin_loading(wanted, workers_);
}

void Lookahead::start(const LogChunk& chunk, const LogChunk* following) {
  prefetch_records(chunk.picked, 0);
  if (!is_planned_) {
    plan(chunk);
  }
  database_.pages.finish_loading();
  std::swap(entries_, planned_entries_);
  std::swap(expected_, planned_expected_);
  chunk_ = &chunk;
  next_visit_ = 0;
  is_planned_ = following != nullptr;
  if (is_planned_) {
    plan(*following);
  }
}

// Reaching a row takes four loads that each wait for the one before. So each is asked for some
// rows earlier than the next, and all of them while other records are redone.
size_t Lookahead::advance(size_t first) {
  constexpr size_t kStep = 8;
  const std::span records(chunk_->picked);
  const std::span visits(chunk_->visits);
  const size_t end = std::min(first + kGroup, records.size());
  prefetch_records(records, end);
  for (; next_visit_ < visits.size() && visits[next_visit_].record < end; ++next_visit_) {
    const auto ahead = [&](size_t steps) {
      return std::min(next_visit_ + steps * kStep, visits.size() - 1);
    };
    __builtin_prefetch(entries_[ahead(4)]);
    if (const ShadowPage* page = entries_[ahead(3)]->page()) {
      page->prefetch_header();
    }
    if (const ShadowPage* page = entries_[ahead(2)]->page()) {
      page->prefetch_slot(visits[ahead(2)].slot);
    }
    if (const ShadowPage* page = entries_[ahead(1)]->page()) {
      page->prefetch_row(visits[ahead(1)].slot);
    }
  }
  return end;
}

}  // namespace trnkit
