// A page: a 96-byte header, records in any order, and at the end the slot array, which lists
// their offsets backwards. An offset of 0 is an empty slot. A page is protected by a checksum, by
// torn-page bits, or by nothing.
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "format/ids.hpp"

namespace trnkit {

inline constexpr size_t kPageSize = 8192;
inline constexpr u32 kPagesPerExtent = 8;
using PageBytes = std::array<u8, kPageSize>;

enum class PageType : u8 {
  data = 1,
  index = 2,
  text_mix = 3,
  text_tree = 4,
  gam = 8,
  sgam = 9,
  iam = 10,
  pfs = 11,
  boot = 13,
  file_header = 15,
  differential_map = 16,
  bulk_map = 17,
};

namespace page {

inline constexpr size_t kHeaderSize = 96;
inline constexpr Field<u8> kHeaderVersion{0};
inline constexpr Field<PageType> kType{1};
inline constexpr Field<u8> kTypeFlags{2};
inline constexpr Field<u8> kLevel{3};
inline constexpr Field<u16> kFlags{4};
inline constexpr Field<u16> kUnitTop{6};
inline constexpr Field<PageId> kPrevious{8};
inline constexpr Field<u16> kFixedLength{14};  // "pminlen"
inline constexpr Field<PageId> kNext{16};
inline constexpr Field<u16> kSlotCount{22};
inline constexpr Field<u32> kUnitMiddle{24};
inline constexpr Field<u16> kFreeCount{28};
inline constexpr Field<u16> kFreeOffset{30};
inline constexpr Field<PageId> kId{32};
inline constexpr Field<Lsn> kLsn{40};
inline constexpr Field<u16> kGhostCount{58};
inline constexpr Field<u32> kChecksum{60};  // or the displaced torn-page bits

inline constexpr u8 kCurrentHeaderVersion = 1;
inline constexpr u8 kHasCompressionBlock = 0x80;  // in kTypeFlags
inline constexpr u16 kHasTornBits = 0x0100;       // in kFlags, like the next two
inline constexpr u16 kHasChecksum = 0x0200;
inline constexpr u16 kEncrypted = 0x0800;

constexpr Field<u16> slot_entry(size_t slot) { return {kPageSize - 2 - 2 * slot}; }

inline AllocationUnitId allocation_unit(ByteView header) {
  return allocation_unit_id(header[kUnitTop], header[kUnitMiddle]);
}

// Whether the bytes claim to be this page. Unallocated places hold zeros and leftovers.
inline bool is_page(ByteView bytes, PageId id) {
  return bytes[kHeaderVersion] == kCurrentHeaderVersion && bytes[kId] == id;
}

u32 checksum(ByteView bytes);

// Checks the page's protection and puts torn-page bits back. Throws InputError if it is damaged
// or encrypted.
void verify_and_restore(PageBytes& bytes);

}  // namespace page
}  // namespace trnkit
