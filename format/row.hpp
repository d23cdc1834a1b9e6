// The framing of records. Bit 0 of the first byte tells a plain record from a compressed one
// (compressed_row.hpp). A plain record is:
//
//   status A, status B, u16 end of the fixed part, the fixed part
//   u16 column count, null bitmap                      with kHasNullBitmap
//   u16 count, as many u16 end offsets, the values     with kHasVariablePart
//   version tag, and after it perhaps an old version   with kHasVersionTag
//
// An index record has only status A before its fixed part, whose end the page header states.
#pragma once

#include <array>

#include "base/bytes.hpp"
#include "format/compressed_row.hpp"
#include "format/ids.hpp"

namespace trnkit {

// The numbers are those of plain records.
enum class RecordKind : u8 {
  row,
  forwarded,
  stub,
  index,
  fragment,
  ghost_index,
  ghost_row,
  ghost_version
};

namespace plain_row {

inline constexpr Field<u8> kStatusA{0};
inline constexpr Field<u8> kStatusB{1};
inline constexpr Field<u16> kFixedEnd{2};
inline constexpr size_t kHeaderSize = 4;
inline constexpr size_t kLeastSpace = 9;  // what any record takes up on a page

inline constexpr u8 kKindMask = 0x0e;  // in status A, like the next four
inline constexpr int kKindShift = 1;
inline constexpr u8 kHasNullBitmap = 0x10;
inline constexpr u8 kHasVariablePart = 0x20;
inline constexpr u8 kHasVersionTag = 0x40;
inline constexpr u8 kGhostOfForwarded = 0x01;  // in status B

inline constexpr u16 kComplex = 0x8000;  // in an end offset: a pointer or structure, not a value
inline constexpr u16 kOffsetMask = 0x7fff;

// A forwarding stub of either format.
inline constexpr Field<Rid> kStubTarget{1};
inline constexpr size_t kStubSize = 9;

// The last, complex, variable entry of a forwarded row.
inline constexpr Field<u16> kComplexId{0};
inline constexpr u16 kBackPointerId = 0x0400;
inline constexpr size_t kBackPointerSize = 10;

}  // namespace plain_row

// A complex entry after the ordinary ones: the id, a count, that many u16 column ids, as many u16
// end offsets from the vector's start, and the values.
namespace sparse_vector {
inline constexpr u16 kId = 5;
inline constexpr Field<u16> kCount{2};
inline constexpr size_t kHeaderSize = 4;
}  // namespace sparse_vector

// Eight bytes that point into the version store, or else describe a version that follows the tag,
// and the id of the transaction that wrote the row.
namespace version_tag {
inline constexpr size_t kSize = 14;
inline constexpr Field<u16> kKindAndLength{4};
inline constexpr Field<u16> kSlot{6};
inline constexpr Field<TransactionId> kTransaction{8};
inline constexpr u16 kInRowSlot = 0xfffc;
inline constexpr int kLengthShift = 5;
}  // namespace version_tag

// What a row holds in place of a value that lies off it.
namespace lob_pointer {
inline constexpr size_t kTextPointerSize = 16;
inline constexpr Field<u64> kTextBlobId{0};
inline constexpr Field<Rid> kTextRoot{8};

inline constexpr Field<u8> kType{0};  // inline roots, like the rest
inline constexpr u8 kRowOverflow = 2;
inline constexpr u8 kInlineRoot = 4;
inline constexpr Field<u8> kLevel{2};
inline constexpr Field<u32> kUpdateCount{4};
inline constexpr Field<u32> kStamp{8};
inline constexpr size_t kLinks = 12;  // narrow links
}  // namespace lob_pointer

// A node of a large value's tree. Its length is at plain_row::kFixedEnd.
namespace lob_fragment {
enum class Type : u16 {
  small_root = 0,
  interior = 2,
  data = 3,
  old_large_root = 4,
  large_root = 5,
  null_root = 8
};
inline constexpr Field<u64> kBlobId{4};
inline constexpr int kStampShift = 16;  // a blob id is an inline root's stamp, shifted by this
inline constexpr Field<Type> kType{12};
inline constexpr size_t kData = 14;
inline constexpr Field<u16> kSmallLength{14};
inline constexpr size_t kSmallData = 20;
inline constexpr Field<u16> kLinkCount{16};
inline constexpr Field<u16> kLevel{18};
inline constexpr size_t kInteriorLinks = 20;  // wide links
inline constexpr size_t kRootLinks = 24;      // narrow links

// A link is the value's length up to the end of the child, as u32 or u64, then the child's Rid.
inline constexpr size_t kNarrowLinkSize = 12;
inline constexpr size_t kWideLinkSize = 16;
}  // namespace lob_fragment

inline bool is_compressed(ByteView record) { return (record[0] & compressed_row::kFormat) != 0; }

inline RecordKind record_kind(ByteView record) {
  using enum RecordKind;
  const u8 status = record[0];
  if (is_compressed(record)) {
    static constexpr std::array kKinds{row,       ghost_version, stub,  ghost_row,
                                       forwarded, ghost_row,     index, ghost_index};
    return kKinds[static_cast<size_t>(compressed_row::kind(status))];
  }
  const auto kind = static_cast<RecordKind>((status & plain_row::kKindMask) >> 1);
  if (kind == forwarded && (record[plain_row::kStatusB] & plain_row::kGhostOfForwarded) != 0) {
    return ghost_row;
  }
  return kind;
}

inline bool has_version_tag(ByteView record) {
  const u8 flag =
      is_compressed(record) ? compressed_row::kHasVersionTag : plain_row::kHasVersionTag;
  return (record[0] & flag) != 0;
}

// The length of the record that the bytes start with, without padding. `page_fixed_length` matters
// only to plain index records. Both throw InputError if the record does not fit in the bytes.
size_t record_length(ByteView from_record_start, u16 page_fixed_length);
size_t length_without_version(ByteView record, u16 page_fixed_length);

// A plain row's kth variable column, from 1. Empty if it is NULL, absent or off the row.
ByteView variable_column(ByteView row, size_t k);

// Turns a row or index record into its ghost, or back. Throws InputError for other kinds.
void set_ghost(MutableBytes record, bool ghost);

// Where a forwarded row's stub is, which stays the row's identity.
Rid stub_of_forwarded(ByteView record);

}  // namespace trnkit
