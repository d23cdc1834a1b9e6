#pragma once

#include <vector>

#include "logparse/catalog/table.hpp"

namespace trnkit {

// The columns that tell a table's rows apart: its primary key, or else a unique index without
// NULLs. Empty if rows can be duplicates.
std::vector<size_t> row_key(const Table& table);

}  // namespace trnkit
