#include "logparse/pages/page_memory.hpp"

#include <algorithm>

#include "base/prefetch.hpp"

namespace trnkit {

void PageMemory::prepare(Workers& workers) {
  constexpr size_t kStep = size_t{2} << 20;
  constexpr size_t kSmallestSlab = 8 * kStep;  // so that small runs do no extra work
  const std::scoped_lock lock(mutex_);
  if (workers.threads() == 1 || slabs_.empty() || slabs_.back().size() < kSmallestSlab) {
    return;
  }
  prepared_ = std::max(prepared_, round_up(used_, kStep));
  if (prepared_ < used_ + 2 * kStep && prepared_ + kStep <= slabs_.back().size()) {
    const MutableBytes next(slabs_.back().data() + prepared_, kStep);
    workers.submit([next] { fault_in(next); });
    prepared_ += kStep;
  }
}

void* PageMemory::do_allocate(size_t size, size_t /*alignment*/) {
  constexpr size_t kFirstSlab = size_t{1} << 20;
  constexpr size_t kLargestSlab = size_t{32} << 20;
  const std::scoped_lock lock(mutex_);
  size = round_up(size, kCacheLineSize);
  if (void*& head = free_[size]; head != nullptr) {
    return std::exchange(head, *static_cast<void**>(head));
  }
  if (slabs_.empty() || slabs_.back().size() - used_ < size) {
    const size_t last = slabs_.empty() ? 0 : slabs_.back().size();
    slabs_.emplace_back(std::max(size, std::clamp(4 * last, kFirstSlab, kLargestSlab)));
    used_ = 0;
    prepared_ = 0;
  }
  return slabs_.back().data() + std::exchange(used_, used_ + size);
}

void PageMemory::do_deallocate(void* block, size_t size, size_t /*alignment*/) {
  const std::scoped_lock lock(mutex_);
  void*& head = free_[round_up(size, kCacheLineSize)];
  *static_cast<void**>(block) = std::exchange(head, block);
}

}  // namespace trnkit
