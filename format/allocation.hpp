// The pages that say what is allocated, and to whom.
//
// A PFS page has one record, with a byte for each of 8,088 pages. GAM, SGAM, IAM and the change
// maps have a header record in slot 0 and, in slot 1, a bit for each of 63,904 extents, low bit
// first. Both kinds of record start with 4 bytes of framing.
#pragma once

#include "format/page.hpp"

namespace trnkit::allocation {

inline constexpr size_t kMapOffset = 4;  // of the bytes or bits within their record

inline constexpr u32 kPagesPerPfs = 8088;
inline constexpr u8 kAllocated = 0x40;
inline constexpr u8 kInMixedExtent = 0x20;
inline constexpr u8 kIsIam = 0x10;

constexpr PageId pfs_page_of(PageId id) {
  return {id.file, id.page < kPagesPerPfs ? 1 : id.page / kPagesPerPfs * kPagesPerPfs};
}

inline constexpr u16 kBitmapSlot = 1;
inline constexpr u32 kExtentsPerMap = 63904;
inline constexpr u32 kPagesPerMap = kExtentsPerMap * kPagesPerExtent;

// The maps of the interval that starts at page `interval * kPagesPerMap`. In a GAM, a clear bit
// means allocated.
constexpr u32 gam_page(u32 interval) { return interval == 0 ? 2 : interval * kPagesPerMap; }
constexpr u32 sgam_page(u32 interval) { return gam_page(interval) + 1; }
constexpr u32 differential_map_page(u32 interval) { return interval * kPagesPerMap + 6; }
constexpr u32 bulk_map_page(u32 interval) { return interval * kPagesPerMap + 7; }

inline bool extent_bit(ByteView bitmap_record, u32 extent) {
  return (bitmap_record[kMapOffset + extent / 8] >> (extent % 8) & 1) != 0;
}

// In an IAM page's header record.
inline constexpr Field<PageId> kIamRangeStart{40};
inline constexpr size_t kIamSinglePages = 8;
constexpr Field<PageId> iam_single_page(size_t i) { return {46 + 6 * i}; }

}  // namespace trnkit::allocation
