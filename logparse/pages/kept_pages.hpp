// The pages that the log has changed. They are read from the base on other threads, ahead of their
// records. When they outgrow their share of memory, those that were read first are folded, so that
// changes scattered over a huge base do not make a second copy of it.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "base/pipeline.hpp"
#include "logparse/pages/page_history.hpp"
#include "logparse/pages/page_table.hpp"

namespace trnkit {

// Const calls are thread-safe among themselves.
class KeptPages {
 public:
  explicit KeptPages(const PageHistory& history) : history_(history) {}

  const PageTable::Entry& operator[](PageId id) const { return table_[id]; }

  // In order.
  std::vector<PageId> ids() const { return table_.ids(); }

  // Nothing, or null, for a page that is not kept. `scratch` holds one that is folded.
  std::optional<Lsn> lsn_of(PageId id) const;
  const ShadowPage* read(PageId id, ShadowPage& scratch) const;

  // Unfolds it if need be. Null if it is not kept.
  ShadowPage* whole(PageId id) {
    const PageTable::Entry& entry = table_[id];
    return entry.page() != nullptr || entry.empty() ? entry.page() : &unfold(id);
  }

  // An empty page, for one that is not kept.
  ShadowPage& add(PageId id) { return table_.put(id, table_.make_page()); }
  void remove(PageId id) { table_.remove(id); }

  // Starts reading pages that are not whole. Follow with finish_loading().
  struct Wanted {
    PageId id;
    Lsn lsn;
  };
  void begin_loading(std::span<const Wanted> wanted, Workers& workers);

  // Keeps those that have the LSN wanted. It may fold any other page, which ends pointers to it.
  void finish_loading();

 private:
  struct Loading {
    Wanted wanted;
    bool is_folded;
    PageTable::LoosePage page;  // null if it could not be read
  };
  struct Foldable {
    PageId id;
    FoldedPage::Source source;
  };

  void load(Loading& loading) const;
  ShadowPage& keep(PageId id, PageTable::LoosePage page, FoldedPage::Source source);
  ShadowPage& unfold(PageId id);
  void fold_oldest();

  const PageHistory& history_;
  PageTable table_;
  std::deque<Foldable> foldable_;  // oldest first
  Buffer folded_;
  std::vector<Loading> loading_;
  std::optional<OrderedTasks<void>> loaders_;
};

}  // namespace trnkit
