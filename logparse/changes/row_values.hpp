#pragma once

#include <string>

#include "logparse/rows/row.hpp"

namespace trnkit {

// Bytes that are equal for two records exactly if they hold the same values, and the same pointers
// to those off the row, whatever their formats and layouts.
std::string comparable_values(const RowLayout& layout, ByteView record);

}  // namespace trnkit
