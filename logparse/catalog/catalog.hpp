// Which table each allocation unit belongs to, and each table's schema, as the log moves on.
//
// The catalog follows the system tables' pages, and so holds uncommitted DDL. That is what a row
// record needs: DDL locks its table, so only the same transaction can change rows meanwhile.
// What other transactions may see is the committed version.
#pragma once

#include <memory>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "logparse/catalog/bootstrap.hpp"
#include "logparse/catalog/selection.hpp"
#include "logparse/catalog/system_rows.hpp"
#include "logparse/catalog/table_version.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

struct AllocationUnit {
  enum class Role : u8 { other, catalog, rows, large_values };

  AllocationUnitId id{};
  Role role = Role::other;
  ObjectId table{};
  const TableVersion* version = nullptr;
  const Rowset* rowset = nullptr;  // null while an index build is filling it
  bool tracked = false;            // its records are redone
  bool passed_over = false;        // one was not
};

// Thrown when a table enters the selection after records of it were passed over. Start again,
// tracking these units from the beginning.
struct UntrackedUnits : std::exception {
  std::vector<AllocationUnitId> units;
};

class Catalog {
 public:
  // Reads the catalog as of the store's position.
  Catalog(const PageStore& store, Selection selection, std::shared_ptr<SchemaArchive> archive,
          absl::flat_hash_set<AllocationUnitId> always_tracked);

  // Rows can be missing from the pages before the end of the base, and from damaged ones.
  const CatalogGaps& gaps() const { return gaps_; }
  void reload(const PageStore& store);

  // Follows a change to a system table; either row can be empty. Returns the tables concerned.
  std::vector<ObjectId> change_row(ObjectId system_table, ByteView before, ByteView after);

  // Null for a unit that the catalog does not have.
  AllocationUnit* unit(AllocationUnitId id) {
    if (id != recent_id_ || (!stale_.empty() && !is_catalog(recent_))) {
      look_up(id);
    }
    return recent_;
  }
  AllocationUnit* in_row_unit(RowsetId rowset);
  bool is_tracked(AllocationUnitId id) const {
    const auto found = units_.find(id);
    return found != units_.end() && found->second.tracked;
  }
  bool has_unit(AllocationUnitId id) const {
    const auto found = units_.find(id);
    return found != units_.end() && found->second.table != ObjectId{};
  }

  // Null if there is no such user table.
  const TableVersion* current(ObjectId table);
  const TableVersion* committed(ObjectId table) const;
  void commit(ObjectId table);
  std::vector<const TableVersion*> committed_tables() const;

  // Starts redoing a rowset's records, or throws UntrackedUnits if it is too late.
  void track(RowsetId rowset);

  std::vector<AllocationUnitId> passed_over() const;

  // The sysallocunits row of a rowset's in-row data; empty if it has none.
  ByteView in_row_allocation(RowsetId rowset) const;

  const SystemRows& rows() const { return rows_; }
  const Selection& selection() const { return selection_; }
  SchemaArchive& archive() { return *archive_; }

 private:
  struct Versions {
    const TableVersion* current = nullptr;
    const TableVersion* committed = nullptr;
    std::vector<AllocationUnitId> units;
  };

  static bool is_catalog(const AllocationUnit* unit) {
    return unit != nullptr && unit->role == AllocationUnit::Role::catalog;
  }
  void look_up(AllocationUnitId id);
  void refresh();
  void refresh_version(ObjectId table, Versions& versions);
  void refresh_units(ObjectId table, Versions& versions);
  void set_tracked(AllocationUnit& unit, bool tracked);

  SystemRows rows_;
  Selection selection_;
  std::shared_ptr<SchemaArchive> archive_;
  absl::flat_hash_set<AllocationUnitId> always_tracked_;
  absl::flat_hash_map<ObjectId, Versions> objects_;
  absl::node_hash_map<AllocationUnitId, AllocationUnit> units_;
  absl::btree_set<ObjectId> stale_;
  AllocationUnitId recent_id_{};
  AllocationUnit* recent_ = nullptr;
  CatalogGaps gaps_;
};

}  // namespace trnkit
