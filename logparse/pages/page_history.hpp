// Pages as they were before a given LSN, although the base copied them later.
//
// A backup copies each page at some moment while the log goes on, and a data file is later than
// most of its log. For that stretch of log, the window, records are indexed by page. A page is
// then redone from its last FORMAT_PAGE, or else rewound from the base. The index is made only
// when a page first needs it.
#pragma once

#include <mutex>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "backupreader/sources.hpp"
#include "base/buffer.hpp"
#include "logparse/pages/saved_base.hpp"
#include "logparse/records/record.hpp"

namespace trnkit {

// Thread-safe. The chain must outlive it.
class PageHistory {
 public:
  // No page is asked for as of before `window_start`.
  PageHistory(const Chain& chain, Lsn window_start);

  // Gives the page with every record before `lsn`, provided that none of those is newer than the
  // base's copy. What cannot be had is left unknown, with the reason as the page's fault.
  void page_before(PageId id, Lsn lsn, ShadowPage& out) const;

  // False if the base does not hold the page. Rows that come from its image have their origins.
  bool read_base(PageId id, ShadowPage& out) const;

  // The same, ignoring the pages that an earlier run saved.
  bool read_unsaved(PageId id, ShadowPage& out) const;

  const std::string& base_name() const { return chain_.base->facts().name; }

  // Null for a plain base.
  const SavedBase* saved_base() const { return saved_; }

  // Whether the base's copy of a page can be later than `lsn`.
  bool in_window(Lsn lsn) const { return lsn < window_end_; }

 private:
  static constexpr u64 kNone = ~u64{0};

  struct Entry {
    Lsn lsn;
    u32 size;
    u64 offset;          // in bytes_
    u64 earlier;         // the same page's previous entry
    u64 source = kNone;  // see undo(); sources chain on through their own `source`
  };
  class Indexer;

  void load_image(PageId id, ByteView image, ShadowPage& out) const;
  Record record_of(const Entry& entry) const;
  std::vector<const Entry*> entries_of(PageId id) const;
  bool redo_from_format(const std::vector<const Entry*>& entries, Lsn lsn, ShadowPage& out) const;
  void rewind(const std::vector<const Entry*>& entries, Lsn lsn, ShadowPage& page, int depth) const;
  void receiver_of(const Record& split, const Record& last_copy, ShadowPage& out, int depth) const;

  const Chain& chain_;
  const SavedBase* saved_;
  Lsn window_start_;
  Lsn window_end_;

  mutable std::once_flag indexed_;
  mutable Buffer bytes_;
  mutable BudgetedArray<Entry> entries_;
  mutable absl::flat_hash_map<PageId, u64> latest_;
};

}  // namespace trnkit
