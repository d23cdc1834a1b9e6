// Rows and values in messages for people.
#pragma once

#include <span>
#include <string>

#include "logparse/catalog/table.hpp"
#include "logparse/rows/row.hpp"

namespace trnkit {

inline constexpr size_t kLongestShown = 200;  // characters of a value
inline constexpr size_t kColumnsShownWithoutKey = 4;

// The start of some UTF-8, which never ends inside a character.
std::string_view first_characters(std::string_view text, size_t count);

// A value, cut short if it is long.
std::string brief_text(const ColumnType& type, const Cell& cell);

// "Id=5, Line=2": a row's key, or its first columns if it has none.
std::string describe_row(const Table& table, std::span<const size_t> key,
                         std::span<const Cell> cells);

}  // namespace trnkit
