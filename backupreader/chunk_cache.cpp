#include "backupreader/chunk_cache.hpp"

#include "backupreader/sources.hpp"

namespace trnkit {

ChunkCache::Bytes ChunkCache::find(Key key) {
  const std::scoped_lock lock(mutex_);
  const auto found = places_.find(key);
  if (found == places_.end()) {
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

void ChunkCache::add(Key key, Bytes bytes, bool was_here_before) {
  const std::scoped_lock lock(mutex_);
  if (places_.contains(key)) {
    return;
  }
  entries_.emplace_front(key, std::move(bytes));
  places_[key] = entries_.begin();
  if (was_here_before && capacity_ < memory_limit() / 8 / kTransferUnit) {
    ++capacity_;
  }
  if (entries_.size() > capacity_) {
    places_.erase(entries_.back().first);
    entries_.pop_back();
  }
}

}  // namespace trnkit
