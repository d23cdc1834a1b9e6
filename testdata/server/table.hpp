// A table: its logical rows, which the expected events come from, and where they are stored.
#pragma once

#include <set>

#include "testdata/storage/heap.hpp"
#include "testdata/storage/layout.hpp"

namespace trnkit::testdata {

// What follows from one version of a table's definition.
struct Shape {
  struct Attribute {
    i32 id;
    std::string name;
    ColumnType type;
    bool nullable;

    friend bool operator==(const Attribute&, const Attribute&) = default;
  };
  struct Ordering {
    std::string name;
    std::vector<size_t> columns;
    bool unique = false;
    bool primary = false;
  };

  std::string schema;
  std::string name;
  std::vector<Attribute> columns;
  Ordering clustering;  // of no columns in a heap
  std::vector<Ordering> secondary;
  Layout label{Layout::Form::index};

  bool is_heap() const { return clustering.columns.empty(); }
  size_t position_of(const std::string& column) const;
  std::string to_json(const Row& row) const;
};

struct Rowset {
  RowsetId id{};
  i32 index = 0;
  Layout layout;
  RowCompression compression = RowCompression::none;
  Unit* in_row = nullptr;
  Unit* large = nullptr;
  Unit* overflow = nullptr;
  bool owned = true;
  bool being_built = false;

  std::vector<Unit*> units() const;
};

struct Partition {
  Rowset data;
  std::vector<Rowset> indexes;  // as in Shape::secondary
};

struct RowPlace {
  size_t partition = 0;
  u32 uniquifier = 0;
  Rid home;
  std::vector<OffRowValue> off_row;
};

struct ModelRow {
  std::optional<Row> values;  // none once it is gone
  RowPlace place;
  u32 locked_by = 0;             // a session's number
  std::optional<Row> committed;  // while it is locked
};

// DDL is rolled back by going back to a copy of this.
struct TableState {
  struct Reference {
    ObjectId id;
    i32 column;
    ObjectId table;
    i32 referenced_column;
    bool cascades_deletes;
  };

  bool exists = false;
  bool is_system = false;
  ObjectId id{};
  i32 schema_id = 0;
  std::string created;
  std::string modified;
  TableDef def;  // its name has the schema in it
  std::string key_name;
  std::vector<i32> column_ids;
  i32 last_column_id = 0;
  std::vector<Reference> references;
  std::shared_ptr<const Shape> shape;
  std::vector<Partition> partitions;
  std::vector<std::pair<size_t, Rowset>> unfinished;  // of a rebuild, with their partitions
  std::vector<ModelRow> rows;

  // Follows a change to `def` or `column_ids`.
  void reshape();
  size_t partition_of(const Row& row) const;
};

struct LiveTable {
  TableState now;
  std::shared_ptr<const TableState> committed;  // while a transaction holds it for DDL
  std::set<u32> users;                          // sessions
};

// Makes rowsets and their allocation units, which it keeps.
class RowsetFactory {
 public:
  Rowset make_data(const TableState& table, RowCompression compression);
  Rowset make_index(const TableState& table, size_t secondary);

  // Adds the units that values off the row now need.
  void complete(const TableState& table, Rowset& rowset);

 private:
  Rowset make(const TableState& table, i32 index, Layout layout);
  Unit& make_unit(const TableState& table, const Rowset& rowset, u8 type);

  std::deque<Unit> units_;
  u32 next_rowset_ = 0x40;
  u32 next_unit_ = 0xa0;
};

PhysicalColumn physical_column_at(const TableState& table, size_t position);

// Writes rows to a table's pages, with their large values and index entries. It returns the LSN of
// the record that shows the change.
class RowWriter {
 public:
  RowWriter(Space& space, Xact& xact, const TableState& table);

  Logging logging;

  Lsn insert(const Row& row, RowPlace& place);
  Lsn remove(const Row& row, const RowPlace& place);

  // The row must stay in its partition and keep its clustering key.
  Lsn update(const Row& before, const Row& after, RowPlace& place);
  bool must_move(const Row& before, const Row& after) const;

  // Writes the row again, with the pointers that `place` has now.
  Lsn rewrite(const Row& row, RowPlace& place);

  enum class Filling : u8 { page_images, unlogged, row_by_row };

  // Puts rows into a rowset that has no pages.
  void fill(const Rowset& rowset, const std::vector<ModelRow*>& rows, Filling filling);
  void add_index_entries(const Row& row, const RowPlace& place);

 private:
  KeyedRecord key_of(const Row& row, const RowPlace& place) const;
  KeyedRecord index_entry(const Rowset& index, const Row& row, const RowPlace& place) const;
  Bytes encode(const Rowset& rowset, const Row& row, RowPlace& place, RowEvent event);
  void push_off_row(const Rowset& rowset, size_t column, StoredCell& cell, RowPlace& place);

  Space& space_;
  Xact& xact_;
  const TableState& table_;
};

}  // namespace trnkit::testdata
