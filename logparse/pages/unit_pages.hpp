// Which pages are live. A valid header proves nothing: freed pages keep their rows.
#pragma once

#include <vector>

#include "format/allocation.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

// Answers from the PFS, as of the store's position. Use it before the store moves on.
class AllocatedPages {
 public:
  explicit AllocatedPages(const PageStore& store) : store_(store) {}

  // Throws InputError if the PFS page is unknown.
  bool contains(PageId id);

 private:
  const PageStore& store_;
  ShadowPage scratch_;
  const ShadowPage* pfs_ = nullptr;
  PageId pfs_id_;
};

// The pages that an IAM chain lists and the PFS has as allocated, in address order. Throws
// InputError if the chain is unknown or damaged.
std::vector<PageId> pages_of_unit(const PageStore& store, PageId first_iam);

// Whether a page's header names this unit. Databases that SQL Server 2000 first made leave the
// top part of the id out of old pages.
inline bool belongs_to(const ShadowPage& page, AllocationUnitId unit) {
  const AllocationUnitId named = page::allocation_unit(page.header());
  return named == unit || named == allocation_unit_id(0, middle_part(unit));
}

// Calls visit(page, allocated) for each page that a MODIFY_ROW on a PFS page allocates or frees.
template <class Visit>
void for_each_allocation_change(const Record& modify, Visit&& visit) {
  Elements elements = modify.elements();
  const ByteView old_bytes = elements.next();
  const ByteView new_bytes = elements.next();
  const u32 first = modify.page().page / allocation::kPagesPerPfs * allocation::kPagesPerPfs +
                    modify[record::row::kOffset] - allocation::kMapOffset;
  for (u32 i = 0; i < std::min(old_bytes.size(), new_bytes.size()); ++i) {
    if (((old_bytes[i] ^ new_bytes[i]) & allocation::kAllocated) != 0) {
      visit(PageId{modify.page().file, first + i}, (new_bytes[i] & allocation::kAllocated) != 0);
    }
  }
}

}  // namespace trnkit
