#pragma once

#include <string>

#include "base/bytes.hpp"

namespace trnkit {

// The numbers are the catalog's xtype, but for the last four, which it tells apart by utype.
enum class SqlType : u16 {
  image = 34,
  text = 35,
  uniqueidentifier = 36,
  date = 40,
  time = 41,
  datetime2 = 42,
  datetimeoffset = 43,
  tinyint = 48,
  smallint = 52,
  integer = 56,
  smalldatetime = 58,
  real = 59,
  money = 60,
  datetime = 61,
  double_precision = 62,
  sql_variant = 98,
  ntext = 99,
  bit = 104,
  decimal = 106,
  numeric = 108,
  smallmoney = 122,
  bigint = 127,
  varbinary = 165,
  varchar = 167,
  binary = 173,
  character = 175,
  rowversion = 189,
  nvarchar = 231,
  nchar = 239,
  clr = 240,
  xml = 241,
  json = 244,
  hierarchyid = 256,
  geometry = 257,
  geography = 258,
  vector = 259,
};

struct ColumnType {
  static constexpr i16 kMax = -1;

  SqlType id = SqlType::integer;
  i16 length = 0;  // in bytes, or kMax
  u8 precision = 0;
  u8 scale = 0;
  u32 collation = 0;

  friend bool operator==(const ColumnType&, const ColumnType&) = default;
};

// As in T-SQL: "decimal(9,2)", "nvarchar(max)".
std::string to_string(const ColumnType& type);

// Whether values have no small bound: max types, text, ntext, image, xml, json and spatial types.
bool is_large(const ColumnType& type);

// Why values of this type cannot be decoded, such as an unknown type or collation; else empty.
std::string why_unsupported(const ColumnType& type);

}  // namespace trnkit
