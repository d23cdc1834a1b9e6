// The one table of types. Targets map from a NeutralType, not from SQL Server's own.
#pragma once

#include <string>
#include <string_view>

#include "logparse/rows/column_type.hpp"

namespace trnkit {

// The comments name the function of value.hpp that reads such a value.
enum class Neutral : u8 {
  boolean,  // read_integer, like the next four
  uint8,
  int16,
  int32,
  int64,
  decimal,  // read_decimal
  float32,  // read_float, like the next
  float64,
  date,  // read_date_time, like the next three
  time,
  timestamp,
  timestamp_offset,
  string,     // as_utf8
  binary,     // the bytes themselves
  uuid,       // write_guid
  xml,        // append_xml
  hierarchy,  // append_hierarchyid
  geometry,   // append_ewkt or append_ewkb, like the next
  geography,
  variant,  // read_variant
  vector,   // read_vector
  opaque,   // json and user CLR types: the bytes themselves, undecoded
};

struct NeutralType {
  Neutral kind = Neutral::opaque;
  u32 length = 0;  // the most characters or bytes, or a vector's dimensions; 0 without a bound
  u8 precision = 0;
  u8 scale = 0;               // of a decimal, or the digits of a fraction of a second
  bool padded = false;        // every value has the full length
  std::string_view dms_name;  // "INT4", "WSTRING", "NCLOB"
};

NeutralType neutral_type(const ColumnType& type);

// "int32", "decimal(9,2)", "string(20)", "timestamp(3)".
std::string to_string(const NeutralType& type);

// The T-SQL name without arguments: "decimal". Empty for an unknown type.
std::string_view base_name(SqlType type);

// The size of every value of the type in its plain encoding; 0 if that varies.
size_t fixed_width(const ColumnType& type);

}  // namespace trnkit
