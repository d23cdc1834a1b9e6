// For this folder's tests.
#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include "backupreader/inventory.hpp"
#include "base/shared_files.hpp"

namespace trnkit {

struct HeardWarnings : Observer {
  void warn(std::string_view message) override { all += std::string(message) + "\n"; }
  std::string all;
};

inline std::string content_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

template <class ErrorType = InputError>
auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<ErrorType>(testing::HasSubstr(words));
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
