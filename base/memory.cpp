#include "base/memory.hpp"

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"

namespace trnkit {
namespace {

// Smaller regions are the pipeline's working buffers: few, short-lived and not worth a file.
constexpr size_t kSmallestSpill = size_t{4} << 20;

std::atomic<size_t> limit_bytes = kDefaultMemoryLimit;
std::atomic<size_t> resident_bytes = 0;

std::string& temp_folder() {
  // /tmp is often memory itself, which would defeat the purpose.
  static std::string folder = std::getenv("TMPDIR") != nullptr ? std::getenv("TMPDIR") : "/var/tmp";
  return folder;
}

// Regions get half of the limit. The rest is for indexes, schemas and the targets' clients.
bool fits_budget(size_t size) { return resident_bytes + size <= limit_bytes / 2; }

u8* map_temp_file(size_t size) {
  const int file = open_temp_file();
  // Claiming the blocks now turns a full disk into an error here, not a signal later.
  int failure = posix_fallocate(file, 0, static_cast<off_t>(size));
  void* mapping = MAP_FAILED;
  if (failure == 0) {
    mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    failure = errno;
  }
  close(file);
  if (mapping == MAP_FAILED) {
    errno = failure;
    throw Error("cannot spill {} MB to {}: {}; free some space, or change --temp-dir or --memory",
                size >> 20, temp_folder(), errno_text());
  }
  return static_cast<u8*>(mapping);
}

// Huge pages save a fault for every 4 KB, and most misses of the TLB.
u8* map_memory(size_t size) {
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw Error("cannot get {} MB of memory: {}; lower --memory", size >> 20, errno_text());
  }
  madvise(mapping, size, MADV_HUGEPAGE);
  return static_cast<u8*>(mapping);
}

}  // namespace

void set_memory_limit(size_t bytes) { limit_bytes = bytes; }

size_t memory_limit() { return limit_bytes; }

void set_temp_folder(std::string path) { temp_folder() = std::move(path); }

int open_temp_file() {
  std::string name = temp_folder() + "/trnkit-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  if (file < 0) {
    throw Error("cannot make a temporary file in {}: {}; name another folder with --temp-dir",
                temp_folder(), errno_text());
  }
  unlink(name.c_str());
  return file;
}

void fault_in(MutableBytes bytes) { madvise(bytes.data(), bytes.size(), MADV_POPULATE_WRITE); }

Region::Region(size_t size) : size_(size), spilled_(size >= kSmallestSpill && !fits_budget(size)) {
  if (spilled_) {
    data_ = map_temp_file(size);
    return;
  }
  data_ = size >= kSmallestSpill ? map_memory(size) : static_cast<u8*>(::operator new(size));
  resident_bytes += size;
}

Region::~Region() {
  if (data_ == nullptr) {
    return;
  }
  resident_bytes -= spilled_ ? 0 : size_;
  if (size_ >= kSmallestSpill) {
    munmap(data_, size_);
  } else {
    ::operator delete(data_);
  }
}

}  // namespace trnkit
