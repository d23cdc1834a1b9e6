#include "apply/row_text.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/error.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

std::string_view first_characters(std::string_view text, size_t count) {
  for (size_t at = 0; at < text.size(); ++at) {
    if ((static_cast<u8>(text[at]) & 0xc0) != 0x80 && count-- == 0) {
      return text.substr(0, at);
    }
  }
  return text;
}

std::string brief_text(const ColumnType& type, const Cell& cell) {
  if (cell.state != CellState::value && cell.state != CellState::cut) {
    return "NULL";
  }
  const std::string text = absl::StrReplaceAll(to_text(type, cell.bytes), {{{"\0", 1}, "\\0"}});
  const std::string start(first_characters(text, kLongestShown));
  return start + (start.size() < text.size() ? "..." : "");
}

std::string describe_row(const Table& table, std::span<const size_t> key,
                         std::span<const Cell> cells) {
  const size_t count = key.empty() ? std::min(cells.size(), kColumnsShownWithoutKey) : key.size();
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const size_t column = key.empty() ? i : key[i];
    text += fmt::format("{}{}={}", i == 0 ? "" : ", ", table.columns[column].name,
                        brief_text(table.columns[column].type, cells[column]));
  }
  return text;
}

}  // namespace trnkit
