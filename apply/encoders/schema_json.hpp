// What a ddl event did, for the formats that tell of it.
#pragma once

#include <vector>

#include "logparse/changes/change.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

struct ColumnChange {
  enum class Action : u8 { add, drop, rename, alter };

  Action action;
  const Column* before;  // null if added
  const Column* after;   // null if dropped
};

// Drops come first. A column that was both renamed and altered is listed twice.
std::vector<ColumnChange> column_changes(const SchemaChange& change);

bool renames_table(const SchemaChange& change);

// The "ddl" object of an event.
std::string ddl_json(const SchemaChange& change, SridChoice srid);

// The names of the primary key's columns, as a JSON array.
std::string key_names_json(const Table& table);

}  // namespace trnkit
