#pragma once

#include "logparse/changes/change.hpp"

namespace trnkit {

// Fills a batch, whose rows never move once they are in it.
class BatchBuilder {
 public:
  explicit BatchBuilder(std::shared_ptr<const void> schemas) : schemas_(std::move(schemas)) {}

  ChangeBatch& batch() { return batch_; }

  // Small enough that a batch and its encoded text stay in a core's cache.
  bool full() const { return bytes_ >= kArenaSize || batch_.changes.size() >= kMostChanges; }

  Change& add_change() {
    if (batch_.changes.empty()) {
      batch_.changes.reserve(kMostChanges);
    }
    return batch_.changes.emplace_back(blank_);
  }

  ByteView store(ByteView bytes) {
    if (arena_ == nullptr || arena_->capacity() - arena_->size() < bytes.size()) [[unlikely]] {
      arena_ = &batch_.arenas.emplace_back(std::max(kArenaSize + kPageSlack, bytes.size()));
    }
    const ByteView stored(arena_->data() + arena_->size(), bytes.size());
    arena_->append(bytes);
    bytes_ += bytes.size();
    return stored;
  }

  // The same, leaving `bytes` empty. A large buffer is taken over rather than copied.
  ByteView take(Buffer& bytes) {
    ByteView stored = bytes.view();
    if (stored.size() < kArenaSize) {
      stored = stored.empty() ? ByteView() : store(stored);
      bytes.clear();
    } else {
      bytes_ += stored.size();
      batch_.arenas.push_back(std::exchange(bytes, {}));
      arena_ = nullptr;
    }
    return stored;
  }

  ChangeBatch finish(Lsn resume_from, bool ends_at_commit) {
    batch_.resume_from = resume_from;
    batch_.ends_at_commit = ends_at_commit;
    batch_.schemas = schemas_;
    arena_ = nullptr;
    bytes_ = 0;
    return std::exchange(batch_, {});
  }

 private:
  static constexpr size_t kArenaSize = size_t{96} << 10;
  static constexpr size_t kPageSlack = size_t{16} << 10;
  static constexpr size_t kMostChanges = 512;

  std::shared_ptr<const void> schemas_;
  ChangeBatch batch_;
  Change blank_;  // copying it is quicker than how GCC zeroes one
  Buffer* arena_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace trnkit
