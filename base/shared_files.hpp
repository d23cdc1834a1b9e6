// For tests: the real SQL Server files in ../shared, which cannot be shipped with the product.
//
//   const auto folder = corpus_case("stopat");
//   if (!folder) {
//     GTEST_SKIP() << kNoSharedFiles;
//   }
#pragma once

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"

namespace trnkit {

inline constexpr const char* kNoSharedFiles = "needs the real files in ../shared";

// The path of a file or folder in ../shared, or nothing. Tests run in the repository's root.
inline std::optional<std::string> shared_file(const std::string& relative) {
  std::string path = "../shared/" + relative;
  return access(path.c_str(), R_OK) == 0 ? std::optional(path) : std::nullopt;
}

// A folder with the files of a corpus case, or nothing. Each is unpacked once; do not write to it.
inline std::optional<std::string> corpus_case(const std::string& name) {
  const std::optional<std::string> archive = shared_file("corpus/cases/" + name + ".tar.zst");
  struct stat facts{};
  if (!archive || stat(archive->c_str(), &facts) != 0) {
    return std::nullopt;
  }
  const char* temp = std::getenv("TMPDIR");
  std::string folder = fmt::format("{}/trnkit-case-{}-{}-{}", temp != nullptr ? temp : "/tmp",
                                   getuid(), name, facts.st_size);
  if (access(folder.c_str(), R_OK) == 0) {
    return folder;
  }
  // Another test program may be at it too. Whichever renames its copy first wins.
  constexpr const char* kScript = R"(d=$(mktemp -d "$2.XXXXXX") && tar --zstd -xf "$1" -C "$d" &&)"
                                  R"( { mv -T "$d" "$2" 2>/dev/null || rm -r "$d"; })";
  const char* words[] = {"sh", "-c", kScript, "sh", archive->c_str(), folder.c_str(), nullptr};
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(words), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw Error("cannot unpack {}", *archive);
  }
  return folder;
}

}  // namespace trnkit
