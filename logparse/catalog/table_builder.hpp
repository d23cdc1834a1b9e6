#pragma once

#include <optional>

#include "logparse/catalog/system_rows.hpp"
#include "logparse/catalog/table_version.hpp"

namespace trnkit {

struct TableDescription {
  Table table;
  std::vector<Rowset> rowsets;  // without their layouts
  bool opaque = false;
  bool shipped_by_microsoft = false;
};

// Describes a user table from its catalog rows; nothing for any other object. Rows that do not
// add up, as in the middle of DDL, make the table unsupported.
std::optional<TableDescription> describe_table(const SystemRows& rows, ObjectId id);

// A table with only its id and names, from its sysschobjs row.
Table name_table(const SystemRows& rows, ByteView object);

// The sysrowsets rows that hold an object's rows.
std::vector<ByteView> active_rowsets(const SystemRows& rows, ObjectId id);

}  // namespace trnkit
