// Pages by their ids, whole or folded. Neighbours share a leaf, which keeps the hash map small
// enough to stay in the cache, and all the rest in memory that can spill.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "logparse/pages/folded_page.hpp"
#include "logparse/pages/page_memory.hpp"

namespace trnkit {

class PageTable {
 public:
  class Entry {
   public:
    bool empty() const { return address_ == nullptr; }

    // Null unless it is whole.
    ShadowPage* page() const {
      return is_folded() ? nullptr : reinterpret_cast<ShadowPage*>(address_);
    }
    std::optional<FoldedPage> folded() const {
      return is_folded() ? std::optional(FoldedPage(address_ - 1)) : std::nullopt;
    }

   private:
    friend PageTable;

    bool is_folded() const { return reinterpret_cast<std::uintptr_t>(address_) % 2 != 0; }

    u8* address_ = nullptr;  // for a folded page, that of its second byte
  };

  struct Discard {
    std::pmr::memory_resource* memory;
    void operator()(ShadowPage* page) const { Allocator(memory).delete_object(page); }
  };
  using LoosePage = std::unique_ptr<ShadowPage, Discard>;

  // It lasts as long as the table. An empty one may stay empty when the page is added.
  const Entry& operator[](PageId id) const {
    static constexpr Leaf kEmpty{};
    const auto leaf = leaves_.find(id.packed() / kLeafPages);
    return (leaf == leaves_.end() ? kEmpty : *leaf->second)[id.page % kLeafPages];
  }

  // An empty page that is not in the table yet.
  LoosePage make_page();

  // These replace what is there. A whole page stays where it is until it is replaced or removed.
  ShadowPage& put(PageId id, LoosePage page);
  void put_folded(PageId id, ByteView bytes);
  void remove(PageId id);

  size_t whole_pages() const { return whole_pages_; }
  void prepare_memory(Workers& workers) { row_memory_.prepare(workers); }

  // In order.
  std::vector<PageId> ids() const;

 private:
  static constexpr u32 kLeafPages = 64;
  using Allocator = std::pmr::polymorphic_allocator<>;
  using Leaf = std::array<Entry, kLeafPages>;

  Entry& emptied(PageId id);

  // These hold and free everything. Keeping each kind together saves misses of the TLB.
  PageMemory leaf_memory_;
  PageMemory header_memory_;
  PageMemory row_memory_;
  PageMemory folded_memory_;
  absl::flat_hash_map<u64, Leaf*> leaves_;
  size_t whole_pages_ = 0;
};

}  // namespace trnkit
