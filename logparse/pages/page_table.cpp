#include "logparse/pages/page_table.hpp"

#include <algorithm>

namespace trnkit {

PageTable::LoosePage PageTable::make_page() {
  return {Allocator(&header_memory_).new_object<ShadowPage>(&row_memory_), {&header_memory_}};
}

PageTable::Entry& PageTable::emptied(PageId id) {
  if (!leaves_.contains(id.packed() / kLeafPages)) {
    leaves_.emplace(id.packed() / kLeafPages, Allocator(&leaf_memory_).new_object<Leaf>());
  }
  Entry& entry = (*leaves_[id.packed() / kLeafPages])[id.page % kLeafPages];
  if (const std::optional<FoldedPage> folded = entry.folded()) {
    folded_memory_.deallocate(entry.address_ - 1, folded->bytes().size());
  } else if (!entry.empty()) {
    Discard{&header_memory_}(entry.page());
    --whole_pages_;
  }
  return entry = {};
}

ShadowPage& PageTable::put(PageId id, LoosePage page) {
  Entry& entry = emptied(id);
  entry.address_ = reinterpret_cast<u8*>(page.get());
  ++whole_pages_;
  return *page.release();
}

void PageTable::put_folded(PageId id, ByteView bytes) {
  auto* copy = static_cast<u8*>(folded_memory_.allocate(bytes.size()));
  std::memcpy(copy, bytes.data(), bytes.size());
  emptied(id).address_ = copy + 1;
}

void PageTable::remove(PageId id) {
  if (!(*this)[id].empty()) {
    emptied(id);
  }
}

std::vector<PageId> PageTable::ids() const {
  std::vector<PageId> ids;
  for (const auto& [number, leaf] : leaves_) {
    for (u32 place = 0; place < kLeafPages; ++place) {
      if (!(*leaf)[place].empty()) {
        const u64 packed = number * kLeafPages + place;
        ids.push_back({static_cast<u16>(packed >> 32), static_cast<u32>(packed)});
      }
    }
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace trnkit
