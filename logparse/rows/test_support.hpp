// For tests of values and rows.
#pragma once

#include <fstream>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "base/shared_files.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/row.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

inline constexpr u32 kLatin1Collation = 0x3400d008;

// From T-SQL such as "decimal(9,2)" or "nvarchar(max)". Narrow text is in code page 1252.
inline ColumnType type_named(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar("(,)"));
  ColumnType type{.collation = kLatin1Collation};
  for (type.id = SqlType{1}; base_name(type.id) != parts[0];) {
    type.id = SqlType{static_cast<u16>(static_cast<u16>(type.id) + 1)};
  }
  const int first = parts.size() == 1 ? 0 : (parts[1] == "max" ? -1 : std::stoi(parts[1]));
  if (parts.size() == 4) {
    type.precision = first;
    type.scale = std::stoi(parts[2]);
  } else if (neutral_type(type).kind < Neutral::string) {
    type.scale = first;
  } else {
    type.length = first > 0 && text[0] == 'n' ? 2 * first : first;
  }
  return type;
}

inline std::string utf16_bytes(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

template <class T>
std::string bytes_of_value(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// The rows of a table in ../shared, without its header; none if it is not there.
inline std::vector<std::vector<std::string>> shared_table(const std::string& name) {
  std::vector<std::vector<std::string>> rows;
  std::ifstream file(shared_file(name).value_or(""));
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    rows.push_back(absl::StrSplit(line, '\t'));
  }
  return rows;
}

}  // namespace trnkit
