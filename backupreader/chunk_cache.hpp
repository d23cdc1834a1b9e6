// Decompressed chunks of which only a part was read, since a later read may want the rest.
//
// A scan needs only the last few. Random reads of a base need many, so the cache grows each time
// a chunk that it let go is wanted again, up to an eighth of the memory limit.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include <absl/container/flat_hash_map.h>

#include "base/buffer.hpp"

namespace trnkit {

// Thread-safe.
class ChunkCache {
 public:
  using Key = std::pair<u64, u64>;  // who read it, and where
  using Bytes = std::shared_ptr<const Buffer>;

  // Null if it is not here.
  Bytes find(Key key);
  void add(Key key, Bytes bytes, bool was_here_before);

 private:
  using Entries = std::list<std::pair<Key, Bytes>>;

  std::mutex mutex_;
  Entries entries_;  // the most recently used first
  absl::flat_hash_map<Key, Entries::iterator> places_;
  size_t capacity_ = 32;
};

}  // namespace trnkit
