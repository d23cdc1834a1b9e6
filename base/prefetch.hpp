#pragma once

#include "base/bytes.hpp"

namespace trnkit {

inline constexpr size_t kCacheLineSize = 64;

// Asks for the start of a short run of bytes, without waiting for it. GCC drops a call to a
// function that only prefetches, so each such function must be inlined.
[[gnu::always_inline]] inline void prefetch_bytes(ByteView bytes) {
  __builtin_prefetch(bytes.data());
  __builtin_prefetch(bytes.data() + (bytes.size() > kCacheLineSize ? kCacheLineSize : 0));
  __builtin_prefetch(bytes.data() +
                     (bytes.size() > 2 * kCacheLineSize ? 2 * kCacheLineSize : bytes.size() - 1));
}

}  // namespace trnkit
