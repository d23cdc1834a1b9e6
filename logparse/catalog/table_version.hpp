// A table's schema together with how its rows are stored. Immutable.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "logparse/catalog/table.hpp"
#include "logparse/rows/row.hpp"

namespace trnkit {

// A partition of the heap or clustered index.
struct Rowset {
  RowsetId id{};
  std::vector<StoredColumn> columns;  // the table's, in its order
  size_t physical_columns = 0;
  bool has_sparse_vector = false;
  bool has_off_row_storage = false;

  // Physical columns that are neither dropped nor any column's. ALTER COLUMN has one while it
  // rewrites the rows.
  size_t unclaimed_columns = 0;

  // The clustering key, as places in `columns`. Nothing stands for a hidden column.
  std::vector<std::optional<size_t>> clustering_key;

  const RowLayout* layout = nullptr;  // made from the above

  bool same_storage(const Rowset& other) const {
    return id == other.id && columns == other.columns &&
           physical_columns == other.physical_columns &&
           has_sparse_vector == other.has_sparse_vector &&
           has_off_row_storage == other.has_off_row_storage &&
           unclaimed_columns == other.unclaimed_columns;
  }
};

struct TableVersion {
  const Table* table = nullptr;
  std::vector<Rowset> rowsets;  // without those that an index build is still filling
  bool selected = false;

  // Its changes are in records that we cannot read, so no part of the log is known to be complete.
  bool opaque = false;

  const Rowset* find(RowsetId id) const {
    for (const Rowset& rowset : rowsets) {
      if (rowset.id == id) {
        return &rowset;
      }
    }
    return nullptr;
  }
};

bool same_name(const Table& a, const Table& b);

// Whether two versions differ in nothing that a ddl event reports. Either can be null.
bool same_schema(const TableVersion* a, const TableVersion* b);

// Keeps every version at its address for as long as a batch may point to it.
struct SchemaArchive {
  std::deque<Table> tables;
  std::deque<RowLayout> layouts;
  std::deque<TableVersion> versions;
  std::deque<SchemaChange> changes;
};

}  // namespace trnkit
