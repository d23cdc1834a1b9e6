#include "engine/row_identity.hpp"

#include <absl/hash/hash.h>

#include "logparse/rows/value.hpp"

namespace trnkit {

u64 RowIdentity::of(const Change& change, const RowImage& image) {
  const Table& table = *change.table;
  const std::span<const Cell> cells = decoder_.decode(*change.layout, image);
  key_.clear();
  const auto add = [&](size_t i) {
    const bool has_value = cells[i].state == CellState::value;
    append_key_part(key_, table.columns[i].type,
                    has_value ? std::optional(cells[i].bytes) : std::nullopt);
  };
  for (const size_t i : table.key) {
    add(i);
  }
  for (size_t i = 0; table.key.empty() && i < cells.size(); ++i) {
    if (!is_large(table.columns[i].type)) {
      add(i);
    }
  }
  return absl::HashOf(table.id, key_.chars());
}

std::string RowIdentity::describe(const Change& change) {
  const std::span<const Cell> cells =
      decoder_.decode(*change.layout, change.op == Op::insert ? change.after : change.before);
  std::string text;
  for (const size_t i : change.table->key) {
    const Column& column = change.table->columns[i];
    text += fmt::format(
        "{}{} = {}", text.empty() ? "" : ", ", column.name,
        cells[i].state == CellState::value ? to_text(column.type, cells[i].bytes) : "?");
  }
  return text;
}

}  // namespace trnkit
