#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logparse/catalog/system_rows.hpp"

namespace trnkit {

// A column as a rowset stores it.
struct PhysicalColumn {
  i32 column = 0;  // the id of the table's column; 0 for the uniquifier
  i32 id = 0;
  i16 offset = 0;
  u16 null_bit = 0;
  u8 bit_position = 0;
  i16 key_ordinal = 0;
  bool dropped = false;
  bool sparse = false;
  bool has_stored_default = false;
  ByteView stored_default;  // a sql_variant; empty if it is not to be found
};

// From sysrscols or, in 2005, the two tables before it.
std::vector<PhysicalColumn> physical_columns(const SystemRows& rows, RowsetId rowset);

}  // namespace trnkit
