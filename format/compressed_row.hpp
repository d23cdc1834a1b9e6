// Records of row and page compression:
//
//   header, column count in one or two bytes, a 4-bit descriptor for each column (low half first)
//   for each group of 30 columns but the last, the length of its short values; the short values
//   with kHasLongRegion: flags, u16 count, u16 end offsets from the start of the long values, for
//     each group but the last its number of long values, and the long values
//   a forwarded row's back Rid; the version tag
//
// Page compression adds a block after the page header, with a prefix for each column (the anchor
// record) and a dictionary. Records on such a page cannot be read without it.
#pragma once

#include <span>

#include "base/buffer.hpp"

namespace trnkit {

namespace compressed_row {

inline constexpr u8 kFormat = 0x01;  // in the header, like the next four
inline constexpr u8 kHasVersionTag = 0x02;
inline constexpr u8 kKindMask = 0x1c;
inline constexpr int kKindShift = 2;
inline constexpr u8 kHasLongRegion = 0x20;

enum class Kind : u8 {
  row,
  empty_ghost,
  stub,
  ghost_row,
  forwarded,
  ghost_forwarded,
  index,
  ghost_index
};
constexpr Kind kind(u8 header) { return static_cast<Kind>((header & kKindMask) >> kKindShift); }

// Descriptors. Those from kEmpty to kLong - 1 mean a short value of one byte less than that.
inline constexpr u8 kNull = 0;
inline constexpr u8 kEmpty = 1;
inline constexpr u8 kLong = 10;
inline constexpr u8 kTrueBit = 11;
inline constexpr u8 kSymbol = 12;

inline constexpr size_t kLongestShort = 8;
inline constexpr size_t kColumnsPerGroup = 30;
inline constexpr u8 kTwoByteNumber = 0x80;  // in the first byte of a big-endian count or length
inline constexpr u8 kLongRegionFlag = 0x01;
inline constexpr u8 kLongRegionHasComplex = 0x02;

// One column as the record holds it.
struct Entry {
  ByteView bytes;
  u8 descriptor = kNull;
  bool complex = false;  // a pointer to a value off the row
};

// Takes the columns of a row or index record in order. Throws InputError if it is malformed.
class Reader {
 public:
  explicit Reader(ByteView record);

  size_t columns() const { return columns_; }
  size_t end_of_columns() const { return end_; }

  // Whether any column that is still to be taken is complex.
  bool has_complex() const;

  // At most columns() times.
  Entry next() {
    const u8 descriptor = descriptor_of(column_++);
    if (descriptor == kLong) {
      return next_long();
    }
    const size_t length = kShortLength[descriptor];
    short_values_ += length;
    return {{short_values_ - length, length}, descriptor};
  }

 private:
  static constexpr u8 kShortLength[16] = {0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 1};

  u8 descriptor_of(size_t column) const { return descriptors_[column / 2] >> column % 2 * 4 & 15; }
  Entry next_long();

  const u8* descriptors_ = nullptr;
  const u8* short_values_ = nullptr;
  ByteView long_ends_;
  ByteView long_values_;
  size_t columns_ = 0;
  size_t column_ = 0;
  size_t long_start_ = 0;
  size_t end_ = 0;
};

// Appends a record up to the end of its columns. Only the kind and kHasVersionTag are taken from
// `header`. Of an entry's descriptor only kNull, kTrueBit and kSymbol count; its bytes say the
// rest.
void append_record(Buffer& out, u8 header, std::span<const Entry> entries);

}  // namespace compressed_row

// Offsets are from the block's start, but the dictionary's from its own: it is a u16 count, as many
// u16 end offsets, and the entries.
namespace compression_block {
inline constexpr Field<u8> kFlags{0};
inline constexpr u8 kHasAnchor = 0x02;
inline constexpr u8 kHasDictionary = 0x04;
inline constexpr Field<u16> kAnchorEnd{3};
inline constexpr Field<u16> kDictionaryEnd{5};  // only with kHasDictionary
}  // namespace compression_block

// Appends a record of a page-compressed page in its row-compressed form, with its trailer and no
// padding. Either view may run on past its structure's end, and neither may lie in `out`.
void expand_record(ByteView compression_block, ByteView record, Buffer& out);

// Whether a record of any format refers to its page's dictionary.
bool uses_page_dictionary(ByteView record);

}  // namespace trnkit
