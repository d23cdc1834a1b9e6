// Facts about columns that several targets and formats need.
#pragma once

#include <algorithm>

#include "logparse/catalog/table.hpp"

namespace trnkit {

// Null if it has none.
inline const Column* column_with_id(const Table& table, i32 id) {
  const auto found = std::ranges::find(table.columns, id, &Column::id);
  return found == table.columns.end() ? nullptr : &*found;
}

// Whether a mapping added this column to tell of a row's last event, such as its commit time. In a
// before image it says nothing of what the target holds.
inline bool describes_event(const Column& column) { return column.id < 0; }

// Whether SQL Server gave a new column values that no event tells.
inline bool is_filled_unseen(const Column& column) {
  return !column.stored_default && (!column.nullable || column.identity || column.computed ||
                                    column.type.id == SqlType::rowversion);
}

}  // namespace trnkit
