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

  void prepare_memory(Workers& workers) { row_memory_.prepare(workers); }

  // In order.
  std::vector<PageId> ids() const;

 private:
  static constexpr u32 kLeafPages = 64;
  using Allocator = std::pmr::polymorphic_allocator<>;
  using Leaf = std::array<ShadowPage*, kLeafPages>;

  // These hold and free everything. Keeping each kind together saves misses of the TLB.
  PageMemory leaf_memory_;
  PageMemory header_memory_;
  PageMemory row_memory_;
  absl::flat_hash_map<u64, Leaf*> leaves_;
};

}  // namespace trnkit
