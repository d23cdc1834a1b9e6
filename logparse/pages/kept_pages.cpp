#include "logparse/pages/kept_pages.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trnkit {

std::optional<Lsn> KeptPages::lsn_of(PageId id) const {
  const PageTable::Entry& entry = table_[id];
  if (const std::optional<FoldedPage> folded = entry.folded()) {
    return folded->lsn();
  }
  return entry.empty() ? std::nullopt : std::optional(entry.page()->lsn());
}

const ShadowPage* KeptPages::read(PageId id, ShadowPage& scratch) const {
  const std::optional<FoldedPage> folded = table_[id].folded();
  if (!folded) {
    return table_[id].page();
  }
  if (!history_.read_unsaved(id, scratch) || !folded->unfold(scratch)) {
    throw InputError("page {} of {} has changed since it was first read; run again", id,
                     history_.base_name());
  }
  return &scratch;
}

ShadowPage& KeptPages::unfold(PageId id) {
  PageTable::LoosePage page = table_.make_page();
  read(id, *page);
  return keep(id, std::move(page), table_[id].folded().value().source());
}

// A page that keeps coming back is cheaper to spill than to read again and again.
ShadowPage& KeptPages::keep(PageId id, PageTable::LoosePage page, FoldedPage::Source source) {
  constexpr u8 kMostFolds = 4;
  if (source.folds < kMostFolds) {
    foldable_.push_back({id, source});
  }
  return table_.put(id, std::move(page));
}

void KeptPages::begin_loading(std::span<const Wanted> wanted, Workers& workers) {
  constexpr size_t kPagesPerTask = 8;
  table_.prepare_memory(workers);
  for (const Wanted& page : wanted) {
    loading_.push_back({page, !table_[page.id].empty(), table_.make_page()});
  }
  for (std::span left(loading_); !left.empty();) {
    const std::span some = left.first(std::min(left.size(), kPagesPerTask));
    left = left.subspan(some.size());
    if (!loaders_) {
      loaders_.emplace(workers);
    }
    loaders_->push([this, some] {
      for (Loading& loading : some) {
        load(loading);
      }
    });
  }
}

// Whatever is unusual about a page, an error too, is left for its record to meet.
void KeptPages::load(Loading& loading) const {
  const auto read = loading.is_folded ? &PageHistory::read_unsaved : &PageHistory::read_base;
  try {
    if ((history_.*read)(loading.wanted.id, *loading.page) &&
        loading.page->fault() == PageFault::none) {
      return;
    }
  } catch (const InputError&) {
  }
  loading.page = nullptr;
}

void KeptPages::finish_loading() {
  while (loaders_ && !loaders_->empty()) {
    loaders_->pop();
  }
  fold_oldest();
  for (auto& [wanted, was_folded, page] : std::exchange(loading_, {})) {
    const PageTable::Entry& entry = table_[wanted.id];
    if (page == nullptr || entry.page() != nullptr || was_folded == entry.empty()) {
      continue;
    }
    const std::optional<FoldedPage> folded = entry.folded();
    const FoldedPage::Source source = folded ? folded->source() : FoldedPage::Source{page->lsn()};
    if ((!folded || folded->unfold(*page)) && page->lsn() == wanted.lsn) {
      keep(wanted.id, std::move(page), source);
    }
  }
}

// Regions get half of the memory, and folded pages and transactions need some of that. Even when
// new pages take all of the rest, the latest few that were read stay whole.
void KeptPages::fold_oldest() {
  const size_t most_whole = memory_limit() / 3 / ShadowPage::kUsualCapacity;
  for (; table_.whole_pages() > most_whole && foldable_.size() > most_whole / 8;
       foldable_.pop_front()) {
    auto [id, source] = foldable_.front();
    ++source.folds;
    if (const ShadowPage* page = table_[id].page();
        page != nullptr && FoldedPage::write(*page, source, folded_)) {
      table_.put_folded(id, folded_.view());
    }
  }
}

}  // namespace trnkit
