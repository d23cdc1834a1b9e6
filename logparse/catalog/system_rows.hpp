// The rows of the system tables that we read, as they stand in the pages: uncommitted work too.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>

#include "format/row.hpp"
#include "logparse/catalog/system_tables.hpp"

namespace trnkit {

class SystemRows {
 public:
  // The system tables that are read. The first two lead to the others.
  static constexpr std::array kTables{
      sys::allocunits::kObject,    sys::rowsets::kObject,     sys::rscols::kObject,
      sys::rowsetcolumns::kObject, sys::hobtcolumns::kObject, sys::schobjs::kObject,
      sys::colpars::kObject,       sys::idxstats::kObject,    sys::iscols::kObject,
      sys::clsobjs::kObject,       sys::scalartypes::kObject, sys::owners::kObject,
      sys::objvalues::kObject,     sys::seobjvalues::kObject, sys::singleobjrefs::kObject};

  // Both pass over rows that say nothing about user tables.
  void insert(ObjectId table, ByteView row);
  void erase(ObjectId table, ByteView row);
  void clear() { rows_.clear(); }

  // The rows about one object, rowset, schema or type, in key order. Rowsets are listed under
  // their table, allocation units under their rowset, and foreign keys under their table as well
  // as themselves. The views last until the next change.
  template <class Id>
  std::vector<ByteView> about(ObjectId table, Id subject) const {
    return range(table, static_cast<i64>(subject));
  }
  std::vector<ByteView> all(ObjectId table) const { return range(table, std::nullopt); }

  // The sysschobjs row of an object, or of its foreign keys. Empty if there is none.
  ByteView object(ObjectId id) const;
  std::vector<ByteView> foreign_keys_of(ObjectId table) const;

  // The table that a row is about; nothing for rows about schemas, types and users.
  std::optional<ObjectId> table_concerned(ObjectId table, ByteView row) const;
  std::optional<ObjectId> owner_of(RowsetId rowset) const;

 private:
  using Key = std::array<i64, 4>;  // the system table, the subject, and what tells its rows apart

  static std::optional<Key> key_of(ObjectId table, ByteView row);
  static std::optional<Key> second_key_of(ObjectId table, ByteView row);
  std::vector<ByteView> range(ObjectId table, std::optional<i64> subject) const;

  absl::btree_map<Key, std::string> rows_;
};

std::string name_in(ByteView row);

// Whether a row is long enough for a column that later versions appended.
template <class T>
bool has_field(ByteView row, Field<T> field) {
  return row[plain_row::kFixedEnd] >= field.end();
}

}  // namespace trnkit
