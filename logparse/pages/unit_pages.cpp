#include "logparse/pages/unit_pages.hpp"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

void require_map(const PageStore& store, const ShadowPage& page, PageId id, PageType type) {
  // A map from a file that was copied while open is only as doubtful as the pages that it lists.
  if (page.fault() != PageFault::none && page.fault() != PageFault::newer_than_log) {
    throw InputError("allocation {}", store.explain(id, page.fault()));
  }
  if (page.type() != type) {
    throw InputError("page {} is damaged: it should be an allocation page", id);
  }
}

void add_listed_pages(const ShadowPage& iam, std::vector<PageId>& pages) {
  const ByteView head = iam.row(0);
  for (size_t i = 0; i < allocation::kIamSinglePages; ++i) {
    if (const PageId single = head[allocation::iam_single_page(i)]; !single.is_null()) {
      pages.push_back(single);
    }
  }
  const PageId range = head[allocation::kIamRangeStart];
  const ByteView bitmap =
      iam.row(allocation::kBitmapSlot).sub(allocation::kMapOffset, allocation::kExtentsPerMap / 8);
  for (u32 at = 0; at < bitmap.size(); at += sizeof(u32)) {
    for (u32 bits = bitmap.get<u32>(at); bits != 0; bits &= bits - 1) {
      const u32 first = range.page + (at * 8 + std::countr_zero(bits)) * kPagesPerExtent;
      for (u32 i = 0; i < kPagesPerExtent; ++i) {
        pages.push_back({range.file, first + i});
      }
    }
  }
}

}  // namespace

bool AllocatedPages::contains(PageId id) {
  if (const PageId pfs_id = allocation::pfs_page_of(id); pfs_id != pfs_id_) {
    pfs_ = &store_.read(pfs_id, scratch_);
    require_map(store_, *pfs_, pfs_id, PageType::pfs);
    pfs_id_ = pfs_id;
  }
  const u8 state = pfs_->row(0)[allocation::kMapOffset + id.page % allocation::kPagesPerPfs];
  return (state & allocation::kAllocated) != 0;
}

std::vector<PageId> pages_of_unit(const PageStore& store, PageId first_iam) {
  std::vector<PageId> pages;
  absl::flat_hash_set<PageId> chain;
  ShadowPage scratch;
  for (PageId id = first_iam; !id.is_null();) {
    if (!chain.insert(id).second) {
      throw InputError("allocation page {} is damaged: its chain runs in a circle", id);
    }
    const ShadowPage& iam = store.read(id, scratch);
    require_map(store, iam, id, PageType::iam);
    add_listed_pages(iam, pages);
    id = iam.header()[page::kNext];
  }
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
  AllocatedPages allocated(store);
  std::erase_if(pages, [&](PageId id) { return !allocated.contains(id); });
  return pages;
}

}  // namespace trnkit
