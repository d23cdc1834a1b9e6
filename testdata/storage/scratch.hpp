#pragma once

#include <string>

#include "base/bytes.hpp"

namespace trnkit::testdata {

// Zeroed working space. Once the process holds much of it, more comes from unnamed files in
// `folder`, so that a database can be larger than memory.
class Scratch {
 public:
  Scratch(size_t size, const std::string& folder);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  MutableBytes bytes() const { return bytes_; }

 private:
  MutableBytes bytes_;
  bool in_memory_;
};

}  // namespace trnkit::testdata
