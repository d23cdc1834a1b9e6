#pragma once

#include <memory_resource>
#include <mutex>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/memory.hpp"
#include "base/pipeline.hpp"

namespace trnkit {

// Memory for shadow pages, cut from regions that spill when the budget runs out. Thread-safe.
class PageMemory : public std::pmr::memory_resource {
 public:
  // Has another thread fault in the memory that is about to be handed out.
  void prepare(Workers& workers);

 private:
  void* do_allocate(size_t size, size_t alignment) override;
  void do_deallocate(void* block, size_t size, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::mutex mutex_;
  std::vector<Region> slabs_;
  size_t used_ = 0;  // of the last slab
  size_t prepared_ = 0;

  // Blocks come in few sizes. Each free one holds the address of the next of its size.
  absl::flat_hash_map<size_t, void*> free_;
};

}  // namespace trnkit
