#include "format/checksum.hpp"

namespace trnkit {
namespace {

using Lanes = u32 __attribute__((vector_size(32)));

// Rotation distributes over XOR, so each lane keeps a sum of its own and they meet at the end.
[[gnu::always_inline]] inline u32 sum_sectors(const u8* at, size_t sectors) {
  Lanes sum{};
  for (; sectors != 0; --sectors, at += kSectorSize) {
    Lanes words{};
#pragma GCC unroll 16
    for (size_t offset = 0; offset < kSectorSize; offset += sizeof(Lanes)) {
      Lanes next;
      std::memcpy(&next, at + offset, sizeof next);
      words ^= next;
    }
    sum = (sum << 1 | sum >> 31) ^ words;
  }
  return sum[0] ^ sum[1] ^ sum[2] ^ sum[3] ^ sum[4] ^ sum[5] ^ sum[6] ^ sum[7];
}

#ifdef __x86_64__
[[gnu::target("avx2")]] u32 sum_sectors_avx2(const u8* at, size_t sectors) {
  return sum_sectors(at, sectors);
}
#endif

}  // namespace

u32 sector_checksum(ByteView sectors) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return sum_sectors_avx2(sectors.data(), sectors.size() / kSectorSize);
  }
#endif
  return sum_sectors(sectors.data(), sectors.size() / kSectorSize);
}

u32 sector_checksum_without(ByteView sectors, Field<u32> field) {
  const auto later_sectors = static_cast<int>(sectors.size() / kSectorSize - 1);
  return sector_checksum(sectors) ^ std::rotl(sectors[field], later_sectors);
}

}  // namespace trnkit
