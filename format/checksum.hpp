#pragma once

#include "base/bytes.hpp"

namespace trnkit {

inline constexpr size_t kSectorSize = 512;

// The sum behind the checksums of pages, log blocks and backup streams: for each sector, rotate
// the running value left by a bit and XOR in the sector's words. `sectors` holds whole sectors.
u32 sector_checksum(ByteView sectors);

// The same, with the word at `field`, which lies in the first sector, taken as zero.
u32 sector_checksum_without(ByteView sectors, Field<u32> field);

}  // namespace trnkit
