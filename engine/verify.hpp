#pragma once

#include <string>
#include <vector>

#include "engine/source.hpp"
#include "logparse/pages/page_comparison.hpp"

namespace trnkit {

struct Verification {
  u64 records = 0;
  PageComparison pages;
  std::vector<std::string> gaps;

  bool passed() const { return pages.different == 0 && gaps.empty(); }
};

// Checks every checksum and the chain, and compares redone pages with every later base. Throws
// InputError for a damaged file.
Verification verify(Source& source);

}  // namespace trnkit
