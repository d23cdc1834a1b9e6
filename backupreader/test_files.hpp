// For this folder's tests.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include <gmock/gmock.h>

#include "backupreader/inventory.hpp"
#include "base/shared_files.hpp"
#include "base/test_support.hpp"
#include "format/allocation.hpp"

namespace trnkit {

template <class ErrorType = InputError>
auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<ErrorType>(testing::HasSubstr(words));
}

// Of the pages that a base's own PFS pages call allocated. Fails the test if it lacks one.
inline std::map<PageId, size_t> digests_of_pages(const Base& base) {
  std::map<PageId, size_t> digests;
  constexpr size_t kFirstState = 100;
  PageBytes pfs;
  PageBytes bytes;
  for (size_t file = 1; file < base.facts().file_pages.size(); ++file) {
    for (PageId id{static_cast<u16>(file), 0}; id.page < base.facts().file_pages[file]; ++id.page) {
      if (id.page % allocation::kPagesPerPfs == 0) {
        EXPECT_TRUE(base.read(allocation::pfs_page_of(id), pfs)) << to_string(id);
      }
      if ((pfs[kFirstState + id.page % allocation::kPagesPerPfs] & allocation::kAllocated) != 0) {
        EXPECT_TRUE(base.read(id, bytes)) << base.facts().name << " " << to_string(id);
        digests[id] = std::hash<std::string_view>()(ByteView(bytes).chars());
      }
    }
  }
  return digests;
}

// Gives each test an empty folder to use as input.
class InputFolderTest : public testing::Test {
 protected:
  InputFolderTest() { EXPECT_NE(mkdtemp(folder.data()), nullptr); }
  ~InputFolderTest() override { std::filesystem::remove_all(folder); }

  std::string write(const std::string& name, const std::string& bytes) const {
    std::string path = folder + "/" + name;
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }

  Inventory open(bool follow = false) { return {{.paths = {folder}, .follow = follow}, heard}; }

  std::string folder = testing::TempDir() + "trnkit-input-XXXXXX";
  HeardWarnings heard;
};

}  // namespace trnkit
