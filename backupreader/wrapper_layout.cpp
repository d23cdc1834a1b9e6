#include "backupreader/wrapper_layout.hpp"

#include <array>

namespace trnkit::wrapper {

u32 checksum(ByteView bytes) {
  // Words that lie 32 apart are rotated alike, so they can be summed first, in vector registers.
  constexpr size_t kTurn = 32;
  std::array<u32, kTurn> lanes{};
  size_t at = 0;
  for (; at + sizeof(lanes) <= bytes.size(); at += sizeof(lanes)) {
    for (size_t lane = 0; lane < kTurn; ++lane) {
      lanes[lane] ^= Wire<u32>::load(bytes.data() + at + 4 * lane);
    }
  }
  u32 sum = 0;
  for (const u32 lane : lanes) {
    sum = std::rotl(sum, 1) ^ lane;
  }
  for (; at < bytes.size(); at += 4) {
    u32 word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<size_t>(4, bytes.size() - at));
    sum = std::rotl(sum, 1) ^ word;
  }
  return sum;
}

}  // namespace trnkit::wrapper
