// The database's pages as of a moving LSN: those that records changed, over those of the base.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "logparse/pages/kept_pages.hpp"
#include "logparse/pages/redo.hpp"

namespace trnkit {

// Const calls are thread-safe among themselves. The chain must outlive the store.
class PageStore {
 public:
  // Starts with every record before `start` applied. See PageHistory for `window_start`.
  PageStore(const Chain& chain, Lsn start, Lsn window_start);

  // Records before this LSN are applied, or were passed over by the caller.
  Lsn position() const { return position_; }
  void set_position(Lsn position) { position_ = position; }

  bool is_before_end_of_base() const { return position_ < chain_.base->facts().end; }

  struct Prepared {
    ShadowPage& page;
    PageFault fault;  // set if the record shows that our copy, thought whole, was not the page
  };

  // The record's page as it was just before it. Follow with apply().
  [[gnu::always_inline]] Prepared prepare(const Record& record) {
    if (record.page() != recent_id_ || recent_ == nullptr) {
      recent_ = pages_.whole(record.page());
      recent_id_ = record.page();
    }
    if (recent_ != nullptr && recent_->lsn() == record[record::kPreviousPageLsn] &&
        recent_->fault() == PageFault::none) [[likely]] {
      return {*recent_, PageFault::none};
    }
    return prepare_slowly(record);
  }

  // As for KeptPages. Nothing is read while a page of the base can be later than the position.
  void begin_loading(std::span<const KeptPages::Wanted> wanted, Workers& workers) {
    pages_.begin_loading(wanted.first(history_.in_window(position_) ? 0 : wanted.size()), workers);
  }
  void finish_loading() {
    recent_ = nullptr;
    pages_.finish_loading();
  }

  // Returns the fault if the record could not be redone.
  PageFault apply(const Record& record, ShadowPage& page) {
    return concerns_only_its_row(record) ? redo(record, page) : apply_with_care(record, page);
  }

  // Both steps, for a record whose rows are of no interest.
  void redo_record(const Record& record) { apply(record, prepare(record).page); }

  // Drops a page that now belongs to something whose records are passed over.
  void evict(PageId id);

  // A page was allocated to `unit` by a transaction that began at `since`. Until it is formatted,
  // it holds what was written to it without logging.
  void expect_format(PageId id, AllocationUnitId unit, Lsn since);
  bool awaits_format(PageId id) const { return unformatted_.contains(id); }
  void note_freed(PageId id) { unformatted_.erase(id); }

  // The page as of the position. `scratch` holds it if it is not kept whole.
  const ShadowPage& read(PageId id, ShadowPage& scratch) const;

  // The base's own copy, whatever its moment. False if it has none.
  bool read_base(PageId id, ShadowPage& out) const { return history_.read_base(id, out); }

  // "page 1:23 was ...", naming the base where that is at fault.
  std::string explain(PageId id, PageFault fault) const;

  const SavedBase* saved_base() const { return history_.saved_base(); }

  const KeptPages& kept() const { return pages_; }

 private:
  // Rows that an INSERT_ROWS copied, and that a DELETE_SPLIT has yet to remove from their source.
  struct Copy {
    PageId page;
    size_t slot = 0;
    size_t count = 0;
  };

  static bool concerns_only_its_row(const Record& record) {
    switch (record.operation()) {
      case Operation::insert_rows:
        return record[record::row::kRowset] != RowsetId{} && !record.is_compensation();
      case Operation::delete_rows:
      case Operation::expunge_rows:
      case Operation::modify_row:
      case Operation::modify_columns:
        return !record.is_compensation();
      default:
        return false;
    }
  }

  PageFault apply_with_care(const Record& record, ShadowPage& page);
  ShadowPage& place_for(PageId id);
  Prepared prepare_slowly(const Record& record);
  void load(PageId id, Lsn lsn, ShadowPage& out) const;
  void relearn_row(const Record& compensation, ShadowPage& page) const;
  void note_compressed_copy(const Record& insert, ShadowPage& page);
  void move_expanded_rows(const Record& split, const ShadowPage& source);
  void check_iam_range(const Record& bits, ShadowPage& page);

  const Chain& chain_;
  PageHistory history_;
  Lsn position_;
  KeptPages pages_{history_};
  PageId recent_id_;
  ShadowPage* recent_ = nullptr;

  // For partial pages: the LSN of the base's copy, which can take their place from there on.
  absl::flat_hash_map<PageId, Lsn> whole_again_at_;
  absl::flat_hash_set<PageId> unformatted_;
  absl::flat_hash_map<TransactionId, Copy> copies_;
  struct {
    TransactionId transaction{};
    PageId map;
    u16 bit = 0;
  } last_extent_;
};

}  // namespace trnkit
