// Files are read with pread: a mapped file that shrinks would kill the process.
#pragma once

#include <memory>
#include <string>

#include "backupreader/sources.hpp"
#include "base/error.hpp"

namespace trnkit {

// The file stops before its content does: it is truncated, or still being written.
class EndsEarly : public InputError {
 public:
  using InputError::InputError;
};

// The content is understood well enough to say that trnkit cannot read it.
class Unsupported : public InputError {
 public:
  using InputError::InputError;
};

class InputFile : public ByteSource {
 public:
  const std::string& path() const { return path_; }
  u64 size() const { return size_; }

  // Up to `length` bytes: fewer at the end of the file.
  std::string read_some(u64 offset, size_t length) const;

  // Keeps the file readable, even if it is deleted, for as long as the result lives.
  virtual std::shared_ptr<const void> hold() const { return nullptr; }

 protected:
  InputFile(std::string path, u64 size) : path_(std::move(path)), size_(size) {}

  // Reads from a descriptor in which this file starts at `origin`.
  void read_from(int descriptor, u64 origin, u64 offset, MutableBytes out) const;

 private:
  std::string path_;
  u64 size_;
};

using InputFilePtr = std::shared_ptr<const InputFile>;

// Any number of these can exist: only the ones read last keep a descriptor.
InputFilePtr open_input_file(const std::string& path);

// A file's bytes from `origin` on.
std::shared_ptr<const ByteSource> file_stretch(InputFilePtr file, u64 origin);

// Closes a descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

bool is_all_zero(ByteView bytes);

}  // namespace trnkit
