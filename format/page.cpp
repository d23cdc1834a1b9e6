#include "format/page.hpp"

#include "base/error.hpp"
#include "format/checksum.hpp"

namespace trnkit::page {
namespace {

// The two low bits of each later sector's last byte hold a signature instead of their own value.
void restore_torn_bits(PageBytes& bytes) {
  const u32 saved = ByteView(bytes)[kChecksum];
  for (size_t sector = 1; sector < kPageSize / kSectorSize; ++sector) {
    u8& last = bytes[(sector + 1) * kSectorSize - 1];
    if ((last & 3U) != (saved & 3U)) {
      throw InputError("page {} is torn at sector {}", ByteView(bytes)[kId], sector);
    }
    last = (last & ~3U) | (saved >> (2 * sector) & 3U);
  }
}

}  // namespace

u32 checksum(ByteView bytes) { return sector_checksum_without(bytes, kChecksum); }

void verify_and_restore(PageBytes& bytes) {
  const ByteView view(bytes);
  const u16 flags = view[kFlags];
  if ((flags & kHasChecksum) != 0 && checksum(view) != view[kChecksum]) {
    throw InputError("page {} is damaged: its checksum is wrong", view[kId]);
  }
  if ((flags & kEncrypted) != 0) {
    throw InputError("page {} is encrypted by TDE, which is not supported", view[kId]);
  }
  if ((flags & kHasTornBits) != 0) {
    restore_torn_bits(bytes);
  }
}

}  // namespace trnkit::page
