// For the tests of any folder.
#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include "base/observer.hpp"

namespace trnkit {

struct HeardWarnings : Observer {
  void warn(std::string_view message) override { all.append(message).append("\n"); }
  std::string all;
};

// Empty if the file cannot be read.
inline std::string content_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace trnkit
