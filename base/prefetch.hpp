#pragma once

#include <algorithm>

#include "base/bytes.hpp"

namespace trnkit {

inline constexpr size_t kCacheLineSize = 64;

// Asks for the start of a short run of bytes, without waiting for it. GCC drops a call to a
// function that only prefetches, so each such function must be inlined.
[[gnu::always_inline]] inline void prefetch_bytes(ByteView bytes) {
  const size_t last = bytes.size() - 1;
  __builtin_prefetch(bytes.data());
  __builtin_prefetch(bytes.data() + std::min(last, kCacheLineSize));
  __builtin_prefetch(bytes.data() + std::min(last, 2 * kCacheLineSize));
  __builtin_prefetch(bytes.data() + std::min(last, 3 * kCacheLineSize));
  __builtin_prefetch(bytes.data() + std::min(last, 4 * kCacheLineSize));
}

}  // namespace trnkit
