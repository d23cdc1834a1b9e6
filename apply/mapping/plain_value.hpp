// From text to the plain bytes of a value, for the types that a mapping can give a column.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <variant>

#include "logparse/rows/value.hpp"

namespace trnkit {

// The type that stands for a DMS type. `length` and `precision` are 0 if not given.
std::optional<ColumnType> type_for_dms_name(const std::string& name, i64 length, i64 precision,
                                            std::optional<i64> scale);

// A value as mappings spell it: a timestamp has a space for its T.
std::string plain_text(const ColumnType& type, ByteView bytes);

// Appends the value that `text` spells, or for a binary type the text itself. False if the type
// cannot hold exactly that.
bool append_plain(Buffer& out, const ColumnType& type, std::string_view text);

// A value in the order of its type: numbers and times by size, and text by its characters without
// trailing spaces.
using Comparable = std::variant<i128, double, std::string>;
Comparable comparable_value(const ColumnType& type, ByteView bytes);
std::optional<Comparable> parse_comparable(const ColumnType& type, std::string_view text);

}  // namespace trnkit
