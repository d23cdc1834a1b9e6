// A log block: a header, records, and a slot array that lists their offsets backwards from the
// used length. It fills whole sectors. The first byte of each sector is overwritten by a stamp,
// and the displaced bytes are kept backwards from the block's end.
#pragma once

#include "base/bytes.hpp"
#include "format/checksum.hpp"
#include "lsn/lsn.hpp"
#include "lsn/time.hpp"

namespace trnkit::log_block {

inline constexpr size_t kMostSize = 61440;
inline constexpr u32 kFirstInVlf = 16;  // the VLF's header comes before it

inline constexpr Field<u8> kVersion{0};  // under the first stamp
inline constexpr Field<u16> kRecordCount{2};
inline constexpr Field<u16> kUsedLength{4};
inline constexpr Field<u16> kSize{6};
inline constexpr Field<u8> kFlags{8};
inline constexpr Field<u16> kPreviousSize{10};
inline constexpr Field<Lsn> kFirstLsn{12};
inline constexpr Field<u32> kChecksum{24};
inline constexpr Field<LogTime> kClosedAtUtc{48};  // from kVersionWithUtc on

// All that it takes to find a checkpoint among the records. See logparse/records for the rest.
inline constexpr size_t kOperationInRecord = 22;
inline constexpr u8 kBeginCheckpoint = 150;

inline constexpr u8 kOldestVersion = 3;
inline constexpr u8 kVersionWithUtc = 6;
inline constexpr size_t kHeaderSizeWithUtc = 72;

inline constexpr u8 kAlwaysSet = 0x01;
inline constexpr u8 kHasChecksum = 0x02;
inline constexpr u8 kEncrypted = 0x04;

// A stamp is the VLF's parity, 0x40 or 0x80, plus these.
inline constexpr u8 kFirstSector = 0x10;
inline constexpr u8 kLastSector = 0x08;

// Whether a sector's stamp says that a block starts there. Data cannot imitate a stamp.
constexpr bool starts_block(u8 stamp, u8 parity) {
  return (stamp & ~kLastSector) == (parity | kFirstSector);
}

// Says why `bytes` do not begin with a whole, stamped block number `block` of VLF `vlf`, or
// returns null if they do.
const char* find_fault(ByteView bytes, u32 vlf, u32 block, u8 parity);

// Puts back the bytes that the stamps displaced.
void remove_stamps(MutableBytes block);

// Stamps a finished block and, if its flags ask for one, stores its checksum.
void seal(MutableBytes block, u8 parity);

}  // namespace trnkit::log_block
