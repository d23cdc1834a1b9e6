// The memory budget. Bulk data lives in Regions: ordinary memory while the budget lasts, and
// mappings of private, nameless files past it. The kernel then decides what stays resident, so
// the code that holds pages, transactions or one huge value needs no spilling logic of its own.
#pragma once

#include <string>
#include <utility>

#include "base/bytes.hpp"

namespace trnkit {

inline constexpr size_t kDefaultMemoryLimit = size_t{1} << 30;

// Memory belongs to the process, and so do these settings. Set them before a run starts.
void set_memory_limit(size_t bytes);
size_t memory_limit();
void set_temp_folder(std::string path);

// Opens a new file in the temp folder that only this process can reach, and that vanishes when
// the descriptor is closed.
int open_temp_file();

// Has the kernel back a part of a region now, which spares its first user the wait. The bytes stay
// as they are, and no harm is done if the region is gone.
void fault_in(MutableBytes bytes);

// Owns uninitialised bytes.
class Region {
 public:
  Region() = default;
  explicit Region(size_t size);
  Region(Region&& other) noexcept { swap(other); }
  Region& operator=(Region&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Region();

  u8* data() const { return data_; }
  size_t size() const { return size_; }
  bool spilled() const { return spilled_; }

 private:
  void swap(Region& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(spilled_, other.spilled_);
  }

  u8* data_ = nullptr;
  size_t size_ = 0;
  bool spilled_ = false;
};

}  // namespace trnkit
