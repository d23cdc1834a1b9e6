#include "format/log_block.hpp"

namespace trnkit::log_block {
namespace {

u8 stamp_of_sector(size_t sector, size_t sectors, u8 parity) {
  return parity | (sector == 0 ? kFirstSector : 0) | (sector + 1 == sectors ? kLastSector : 0);
}

}  // namespace

const char* find_fault(ByteView bytes, u32 vlf, u32 block, u8 parity) {
  if (bytes.size() < kSectorSize || !starts_block(bytes[0], parity)) {
    return "no block starts there";
  }
  const size_t size = bytes[kSize];
  if (size == 0 || size % kSectorSize != 0 || size > kMostSize) {
    return "its size is impossible";
  }
  if (size > bytes.size()) {
    return "it is cut short";
  }
  const Lsn first = bytes[kFirstLsn];
  if (first.vlf != vlf || first.block != block) {
    return "its header names another place";
  }
  const size_t sectors = size / kSectorSize;
  for (size_t sector = 0; sector < sectors; ++sector) {
    if (bytes.data()[sector * kSectorSize] != stamp_of_sector(sector, sectors, parity)) {
      return "one of its sectors was not written";
    }
  }
  // A stored sum is checked whatever the flag says, so that damage to the flag cannot hide more.
  const bool summed = (bytes[kFlags] & kHasChecksum) != 0 || bytes[kChecksum] != 0;
  if (summed && sector_checksum_without(bytes.first(size), kChecksum) != bytes[kChecksum]) {
    return "its checksum is wrong";
  }
  return nullptr;
}

void remove_stamps(MutableBytes block) {
  for (size_t sector = 0; sector < block.size() / kSectorSize; ++sector) {
    block[sector * kSectorSize] = block[block.size() - 1 - sector];
  }
}

void seal(MutableBytes block, u8 parity) {
  const size_t sectors = block.size() / kSectorSize;
  for (size_t sector = 0; sector < sectors; ++sector) {
    block[block.size() - 1 - sector] = block[sector * kSectorSize];
    block[sector * kSectorSize] = stamp_of_sector(sector, sectors, parity);
  }
  if ((ByteView(block)[kFlags] & kHasChecksum) != 0) {
    put(block, kChecksum, sector_checksum_without(block, kChecksum));
  }
}

}  // namespace trnkit::log_block
