// A pass over the data files is a run of extents with no directory. These find an extent in it.
#pragma once

#include <mutex>
#include <optional>

#include <absl/container/flat_hash_map.h>

#include "backupreader/payload.hpp"
#include "backupreader/set_header.hpp"

namespace trnkit {

inline constexpr size_t kExtentSize = kPageSize * kPagesPerExtent;

// The first page of a page's extent.
constexpr PageId extent_of(PageId id) {
  return {id.file, id.page / kPagesPerExtent * kPagesPerExtent};
}

// The page that says which extents around `id` a backup selects: a GAM, or a differential map.
PageId selection_map_of(PageId id, bool differential);
bool is_selected(const PageBytes& map, PageId id, bool differential);

// For an unstriped first pass. It holds exactly the extents that its own bitmaps select, so an
// extent's place is the number of selected ones before it.
class BitmapIndex {
 public:
  // Nothing if the bitmaps do not add up to what was written, as when extents were allocated
  // during the backup.
  static std::optional<BitmapIndex> build(const Payload& pass, const SetHeader& header);

  // The offset of an extent in the pass.
  std::optional<u64> find(PageId extent) const;

 private:
  struct Word {
    u64 bits;  // for 64 extents
    u64 selected_before;
  };

  bool add_file(const Payload& pass, const BackedUpFile& file, bool differential);

  std::vector<std::vector<Word>> files_;  // by id
  u64 selected_ = 0;
};

// For any pass. It goes by page headers, which can lie: unallocated places hold leftover pages
// that name other extents. So it believes only claims that fit the rising order of those around
// them. Thread-safe.
class HeaderIndex {
 public:
  struct Claim {
    PageId extent;
    const Payload* stripe = nullptr;
    u64 offset = 0;
    u8 pages = 0;            // a bit for each page that makes the claim
    bool contested = false;  // other pages there make another claim that fits
  };

  HeaderIndex(const std::vector<PayloadPtr>& stripes, const SetHeader& header);

  // Bisects each stripe, reading only a few windows of it. This needs the files to follow each
  // other in order.
  std::vector<Claim> search(PageId extent) const;

  // Reads the whole pass, the first time.
  std::vector<Claim> scan(PageId extent) const;

 private:
  using Window = std::vector<Claim>;  // by rising extent
  struct StripeWindows {
    PayloadPtr payload;
    std::vector<std::optional<Window>> windows;
  };

  std::vector<Claim> claims_at(const Payload& stripe, u64 position) const;
  const Window& window(StripeWindows& stripe, size_t number) const;
  void search_stripe(StripeWindows& stripe, PageId extent, std::vector<Claim>& found) const;

  std::vector<BackedUpFile> files_;
  mutable std::mutex mutex_;
  mutable std::vector<StripeWindows> stripes_;
  mutable std::optional<std::vector<Claim>> all_;  // by rising extent
  mutable absl::flat_hash_map<std::pair<const Payload*, u64>, std::vector<Claim>> margins_;
};

}  // namespace trnkit
