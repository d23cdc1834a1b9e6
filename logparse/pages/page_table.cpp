#include "logparse/pages/page_table.hpp"

#include <algorithm>

namespace trnkit {

ShadowPage& PageTable::find_or_add(PageId id) {
  if (!leaves_.contains(id.packed() / kLeafPages)) {
    leaves_.emplace(id.packed() / kLeafPages, Allocator(&leaf_memory_).new_object<Leaf>());
  }
  ShadowPage*& page = (*leaves_[id.packed() / kLeafPages])[id.page % kLeafPages];
  if (page == nullptr) {
    page = Allocator(&header_memory_).new_object<ShadowPage>(&row_memory_);
  }
  return *page;
}

void PageTable::remove(PageId id) {
  if (ShadowPage* page = find(id)) {
    (*leaves_[id.packed() / kLeafPages])[id.page % kLeafPages] = nullptr;
    Allocator(&header_memory_).delete_object(page);
  }
}

std::vector<PageId> PageTable::ids() const {
  std::vector<PageId> ids;
  for (const auto& [number, leaf] : leaves_) {
    for (u32 place = 0; place < kLeafPages; ++place) {
      if ((*leaf)[place] != nullptr) {
        const u64 packed = number * kLeafPages + place;
        ids.push_back({static_cast<u16>(packed >> 32), static_cast<u32>(packed)});
      }
    }
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace trnkit
