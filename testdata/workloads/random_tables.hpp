#pragma once

#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {

// Draws tables, columns and rows. Each table starts with an integer column that no two rows of the
// database share, and only its first three columns are ever part of an index.
class RandomTables {
 public:
  static constexpr size_t kIndexedColumns = 3;

  RandomTables(Dice& dice, std::vector<std::string> without);

  // Whether to use a feature of random_features() this time.
  bool draws(std::string_view feature, u64 percent);

  std::string new_name(const char* prefix) { return prefix + std::to_string(++names_); }
  TableDef table();
  ColumnDef added_column(const TableDef& table);
  Row row(const TableDef& table);
  RowCompression compression(const TableDef& table);

 private:
  ColumnDef column(bool may_be_large, bool may_be_sparse);
  Datum value(const ColumnDef& column);

  Dice& dice_;
  std::vector<std::string> without_;
  u64 names_ = 0;
  u64 ids_ = 0;
};

bool can_lie_off_row(const ColumnDef& column);

}  // namespace trnkit::testdata
