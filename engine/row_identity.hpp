// Telling which changes concern the same row.
#pragma once

#include <span>
#include <string>

#include "logparse/changes/change.hpp"

namespace trnkit {

// A hash of the table and the primary key or, without one, of all values but the large ones.
class RowIdentity {
 public:
  u64 of(const Change& change, const RowImage& image);

  // "Id = 501", or empty for a table with no key.
  std::string describe(const Change& change);

 private:
  RowDecoder decoder_;
  Buffer key_;
};

}  // namespace trnkit
