#include "backupreader/input_file.hpp"

#include <array>
#include <cerrno>
#include <mutex>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace trnkit {
namespace {

using DescriptorPtr = std::shared_ptr<const Descriptor>;

// Keeps a descriptor open until many newer ones have been opened.
void keep_open_for_a_while(DescriptorPtr descriptor) {
  static std::mutex mutex;
  static std::array<DescriptorPtr, 96> recent;
  static size_t next = 0;
  const std::scoped_lock lock(mutex);
  recent[next++ % recent.size()] = std::move(descriptor);
}

DescriptorPtr open_for_reading(const std::string& path, struct stat& facts) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) {
    throw InputError("cannot open {}: {}", path, errno_text());
  }
  auto descriptor = std::make_shared<const Descriptor>(number);
  if (fstat(number, &facts) != 0) {
    throw InputError("cannot examine {}: {}", path, errno_text());
  }
  keep_open_for_a_while(descriptor);
  return descriptor;
}

class DiskFile : public InputFile {
 public:
  DiskFile(const std::string& path, const struct stat& facts, const DescriptorPtr& descriptor)
      : InputFile(path, facts.st_size), inode_(facts.st_ino), descriptor_(descriptor) {}

  void read(u64 offset, MutableBytes out) const override {
    read_from(descriptor()->number(), 0, offset, out);
  }

  std::shared_ptr<const void> hold() const override { return descriptor(); }

 private:
  DescriptorPtr descriptor() const {
    const std::scoped_lock lock(mutex_);
    DescriptorPtr open = descriptor_.lock();
    if (!open) {
      struct stat facts{};
      open = open_for_reading(path(), facts);
      if (facts.st_ino != inode_ && static_cast<u64>(facts.st_size) != size()) {
        throw InputError("{} was replaced while it was being read; run again", path());
      }
      descriptor_ = open;
    }
    return open;
  }

  ino_t inode_;  // network file systems may renumber a file, so this alone proves nothing
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Descriptor> descriptor_;
};

class FileStretch : public ByteSource {
 public:
  FileStretch(InputFilePtr file, u64 origin) : file_(std::move(file)), origin_(origin) {}
  void read(u64 offset, MutableBytes out) const override { file_->read(origin_ + offset, out); }

 private:
  InputFilePtr file_;
  u64 origin_;
};

}  // namespace

Descriptor::~Descriptor() { close(number_); }

std::string InputFile::read_some(u64 offset, size_t length) const {
  std::string bytes(offset < size_ ? std::min<u64>(length, size_ - offset) : 0, '\0');
  if (!bytes.empty()) {
    read(offset, writable(bytes));
  }
  return bytes;
}

void InputFile::read_from(int descriptor, u64 origin, u64 offset, MutableBytes out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    throw EndsEarly("{} is cut short: it ends after {} bytes", path_, size_);
  }
  while (!out.empty()) {
    const ssize_t got =
        pread(descriptor, out.data(), out.size(), static_cast<off_t>(origin + offset));
    if (got > 0) {
      out = out.subspan(got);
      offset += got;
    } else if (got == 0) {
      throw EndsEarly("{} has shrunk to less than {} bytes while it was being read", path_,
                      offset + 1);
    } else if (errno != EINTR) {
      throw InputError("cannot read {} at offset {}: {}", path_, offset, errno_text());
    }
  }
}

InputFilePtr open_input_file(const std::string& path) {
  struct stat facts{};
  const DescriptorPtr descriptor = open_for_reading(path, facts);
  return std::make_shared<DiskFile>(path, facts, descriptor);
}

std::shared_ptr<const ByteSource> file_stretch(InputFilePtr file, u64 origin) {
  return std::make_shared<FileStretch>(std::move(file), origin);
}

bool is_all_zero(ByteView bytes) {
  return bytes.empty() || (bytes[0] == 0 && bytes.from(1) == bytes.first(bytes.size() - 1));
}

}  // namespace trnkit
