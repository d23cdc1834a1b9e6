#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace trnkit::testdata {

// A file that did not exist. Failures to write show by the next flush at the latest.
class NewFile {
 public:
  explicit NewFile(std::string path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbxe"), std::fclose) {
    check(file_ != nullptr);
  }

  void write(ByteView bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
    size_ += bytes.size();
  }

  // Leaves a hole. Something must be written after it.
  void skip_to(u64 offset) {
    check(offset == size_ || fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
    size_ = offset;
  }

  void flush() { check(std::fflush(file_.get()) == 0); }

  const std::string& path() const { return path_; }
  u64 size() const { return size_; }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      throw Error("cannot write {}: {}", path_, errno_text());
    }
  }

  std::string path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  u64 size_ = 0;
};

}  // namespace trnkit::testdata
