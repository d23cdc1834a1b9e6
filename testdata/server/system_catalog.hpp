// The system tables. They are ordinary tables that also describe themselves. DDL describes a table
// before and after it, and the difference is written as row changes.
#pragma once

#include "testdata/server/table.hpp"

namespace trnkit::testdata {

// Rows by system table and key.
using CatalogRows = std::map<std::pair<ObjectId, std::string>, Row>;

class SystemCatalog {
 public:
  SystemCatalog(Space& space, RowsetFactory& rowsets);

  void describe(const TableState& table, CatalogRows& rows) const;
  void publish(Xact& xact, const CatalogRows& before, const CatalogRows& after);

  // These commit at once what they add.
  i32 schema_id(const std::string& name);
  Bytes add_user(const std::string& login);

  // Brings a rowset's row count up to date, as a checkpoint does.
  void store_row_count(Unit& unit);

  PageId first_allocation_units_page() const;
  std::string now() const;

 private:
  void add(CatalogRows& rows, ObjectId table, Row row) const;
  void add_and_commit(const char* name, ObjectId table, Row row);
  void describe_objects(const TableState& table, CatalogRows& rows) const;
  void describe_columns(const TableState& table, CatalogRows& rows) const;
  void describe_index(const TableState& table, i32 index, const Shape::Ordering& ordering,
                      CatalogRows& rows) const;
  void describe_rowset(const TableState& table, size_t partition, const Rowset& rowset,
                       CatalogRows& rows) const;
  void describe_builtins(CatalogRows& rows) const;
  BTree::Place find_by_id(ObjectId table, u64 id) const;
  void change_pointer(Xact& xact, const Unit& unit, Field<PageId> pointer, PageId target);

  Space& space_;
  std::map<ObjectId, TableState> tables_;
  std::map<std::string, i32> schemas_{
      {"dbo", 1}, {"guest", 2}, {"INFORMATION_SCHEMA", 3}, {"sys", 4}};
  std::map<std::string, Bytes> users_{{"sa", "\x01"}};
};

}  // namespace trnkit::testdata
