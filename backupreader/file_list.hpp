// Finds the files under some paths, without opening any.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <sys/stat.h>

#include "base/bytes.hpp"

namespace trnkit {

// Size and times. Any write to a file moves its ctime, which no program can set back.
using FileVersion = std::array<i64, 5>;

struct ListedFile {
  std::string path;
  struct stat facts{};
  bool named = false;   // rather than found in a folder
  std::string failure;  // why it cannot be looked at

  FileVersion version() const {
    return {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec, facts.st_ctim.tv_sec,
            facts.st_ctim.tv_nsec};
  }
};

// Each file once, however many links lead to it. Throws UsageError for a path that is neither a
// file nor a folder, and with `must_exist` for one that is not there.
std::vector<ListedFile> list_files(const std::vector<std::string>& paths, bool must_exist);

}  // namespace trnkit
