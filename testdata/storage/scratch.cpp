#include "testdata/storage/scratch.hpp"

#include <atomic>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"

namespace trnkit::testdata {
namespace {

// Pages touch two fifths of the space that they ask for, so this takes up to 70% of the memory.
// Writing all over a file's mapping is many times slower.
const size_t kMostScratchInMemory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 7;
std::atomic<size_t> scratch_in_memory = 0;

void* map_unnamed_file(size_t size, const std::string& folder) {
  std::string path = folder + "/.scratch-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0) {
    return MAP_FAILED;
  }
  unlink(path.c_str());
  void* start = ftruncate(file, static_cast<off_t>(size)) == 0
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
  close(file);
  return start;
}

}  // namespace

Scratch::Scratch(size_t size, const std::string& folder)
    : in_memory_(scratch_in_memory + size <= kMostScratchInMemory) {
  void* start = in_memory_ ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                           : map_unnamed_file(size, folder);
  if (start == MAP_FAILED) {
    throw Error("cannot get working space in {}: {}", folder, errno_text());
  }
  bytes_ = {static_cast<u8*>(start), size};
  scratch_in_memory += in_memory_ ? size : 0;
}

Scratch::~Scratch() {
  munmap(bytes_.data(), bytes_.size());
  scratch_in_memory -= in_memory_ ? bytes_.size() : 0;
}

}  // namespace trnkit::testdata
