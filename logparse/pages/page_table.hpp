// Shadow pages by their ids. Neighbours share a leaf, which keeps the hash map small enough to
// stay in the cache, and all the rest in memory that can spill.
#pragma once

#include <vector>

#include <absl/container/flat_hash_map.h>

#include "logparse/pages/page_memory.hpp"
#include "logparse/pages/shadow_page.hpp"

namespace trnkit {

class PageTable {
 public:
  // Null if the page is not here.
  ShadowPage* find(PageId id) const {
    const auto leaf = leaves_.find(id.packed() / kLeafPages);
    return leaf == leaves_.end() ? nullptr : (*leaf->second)[id.page % kLeafPages];
  }

  // A page stays where it is until it is removed.
  ShadowPage& find_or_add(PageId id);
  void remove(PageId id);

  // In order.
  std::vector<PageId> ids() const;

 private:
  static constexpr u32 kLeafPages = 64;
  using Leaf = std::array<ShadowPage*, kLeafPages>;

  PageMemory memory_;  // holds and frees the leaves and the pages
  absl::flat_hash_map<u64, Leaf*> leaves_;
};

}  // namespace trnkit
