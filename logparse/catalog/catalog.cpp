#include "logparse/catalog/catalog.hpp"

#include <algorithm>

#include "logparse/catalog/bootstrap.hpp"
#include "logparse/catalog/table_builder.hpp"

namespace trnkit {
namespace {

bool is_read_system_table(ObjectId id) { return std::ranges::contains(SystemRows::kTables, id); }

bool repeats_changes(const TableDescription& description) {
  const Table& table = description.table;
  return description.shipped_by_microsoft &&
         (table.schema == "cdc" || table.name == "systranschemas");
}

bool is_selected(const TableVersion* version) { return version != nullptr && version->selected; }

}  // namespace

Catalog::Catalog(const PageStore& store, Selection selection,
                 std::shared_ptr<SchemaArchive> archive,
                 absl::flat_hash_set<AllocationUnitId> always_tracked)
    : selection_(std::move(selection)),
      archive_(std::move(archive)),
      always_tracked_(std::move(always_tracked)) {
  if (const SavedBase* saved = store.saved_base()) {
    for (const AllocationUnitId id : saved->passed_over()) {
      units_[id] = {.id = id, .passed_over = true};
    }
  }
  reload(store);
}

std::vector<AllocationUnitId> Catalog::passed_over() const {
  std::vector<AllocationUnitId> ids;
  for (const auto& [id, unit] : units_) {
    if (unit.passed_over) {
      ids.push_back(id);
    }
  }
  return ids;
}

void Catalog::reload(const PageStore& store) {
  refresh();  // so that open DDL shows as such below
  gaps_ = read_system_rows(store, rows_);
  std::deque<Table> names;
  std::vector<const Table*> tables;
  for (const ByteView object : rows_.all(sys::schobjs::kObject)) {
    if (object[sys::schobjs::kType] == sys::schobjs::kUserTable) {
      tables.push_back(&names.emplace_back(name_table(rows_, object)));
      objects_[tables.back()->id];
    }
  }
  selection_.settle_spelling(tables);
  for (const ByteView rowset : rows_.all(sys::rowsets::kObject)) {
    objects_[rowset[sys::rowsets::kTable]];
  }
  for (auto& [id, versions] : objects_) {
    const bool has_open_ddl = versions.committed != versions.current;
    refresh_version(id, versions);
    versions.committed = has_open_ddl ? versions.committed : versions.current;
    refresh_units(id, versions);
  }
  recent_id_ = {};
  recent_ = nullptr;
}

std::vector<ObjectId> Catalog::change_row(ObjectId system_table, ByteView before, ByteView after) {
  std::vector<ObjectId> concerned;
  for (const ByteView row : {before, after}) {
    const auto table = row.empty() ? std::nullopt : rows_.table_concerned(system_table, row);
    if (table && (concerned.empty() || concerned.front() != *table)) {
      concerned.push_back(*table);
      stale_.insert(*table);
    }
  }
  if (!before.empty()) {
    rows_.erase(system_table, before);
  }
  if (!after.empty()) {
    rows_.insert(system_table, after);
  }
  return concerned;
}

void Catalog::look_up(AllocationUnitId id) {
  const auto find = [&]() -> AllocationUnit* {
    auto found = units_.find(id);
    if (found == units_.end() && top_part(id) == 0) {  // see belongs_to()
      found = units_.find(allocation_unit_id(1, middle_part(id)));
    }
    return found == units_.end() ? nullptr : &found->second;
  };
  recent_ = find();
  if (!stale_.empty() && !is_catalog(recent_)) {
    refresh();
    recent_ = find();
  }
  recent_id_ = id;
}

void Catalog::refresh() {
  // Units can change hands, so all let go of theirs before any takes them.
  for (const ObjectId table : stale_) {
    for (const AllocationUnitId id : objects_[table].units) {
      AllocationUnit& unit = units_[id];
      if (unit.table == table) {
        unit = {.id = id, .passed_over = unit.passed_over};
      }
    }
  }
  for (const ObjectId table : std::exchange(stale_, {})) {
    Versions& versions = objects_[table];
    refresh_version(table, versions);
    refresh_units(table, versions);
  }
  recent_id_ = {};
  recent_ = nullptr;
}

void Catalog::refresh_version(ObjectId table, Versions& versions) {
  std::optional<TableDescription> description = describe_table(rows_, table);
  const TableVersion* old = std::exchange(versions.current, nullptr);
  if (!description) {
    return;
  }
  const bool same_table = old != nullptr && *old->table == description->table;
  if (same_table && std::ranges::equal(old->rowsets, description->rowsets, &Rowset::same_storage)) {
    versions.current = old;
    return;
  }
  TableVersion& version = archive_->versions.emplace_back();
  version.selected = selection_.selects(description->table, repeats_changes(*description));
  version.opaque = description->opaque;
  version.table = same_table ? old->table : &archive_->tables.emplace_back(description->table);
  version.rowsets = std::move(description->rowsets);
  for (Rowset& rowset : version.rowsets) {
    if (version.table->unsupported.empty()) {
      rowset.layout = &archive_->layouts.emplace_back(rowset.columns, rowset.physical_columns,
                                                      rowset.has_sparse_vector);
    }
  }
  versions.current = &version;
}

void Catalog::refresh_units(ObjectId table, Versions& versions) {
  using Role = AllocationUnit::Role;
  const TableVersion* version = versions.current;
  // A new table can still be renamed into the selection before its transaction commits.
  const bool wanted = version != nullptr && (version->selected || versions.committed == nullptr ||
                                             is_selected(versions.committed));
  versions.units.clear();
  for (const ByteView rowset : rows_.about(sys::rowsets::kObject, table)) {
    const RowsetId rowset_id = rowset[sys::rowsets::kId];
    const bool holds_rows = rowset[sys::rowsets::kIndex] <= 1;
    for (const ByteView row : rows_.about(sys::allocunits::kObject, rowset_id)) {
      const AllocationUnitId id = row[sys::allocunits::kId];
      const bool in_row = row[sys::allocunits::kType] == sys::allocunits::kInRow;
      AllocationUnit& unit = units_[id];
      unit = {.id = id, .table = table, .version = version, .passed_over = unit.passed_over};
      if (holds_rows && in_row && is_read_system_table(table)) {
        unit.role = Role::catalog;
        unit.tracked = true;
      } else if (holds_rows && version != nullptr) {
        unit.role = in_row ? Role::rows : Role::large_values;
        unit.rowset = version->find(rowset_id);
        set_tracked(unit, wanted || always_tracked_.contains(id));
      } else {
        unit.tracked = holds_rows && always_tracked_.contains(id);
      }
      versions.units.push_back(id);
    }
  }
}

void Catalog::set_tracked(AllocationUnit& unit, bool tracked) {
  unit.tracked = tracked;
  if (tracked && unit.passed_over) {
    UntrackedUnits missed;
    for (const ByteView rowset : rows_.about(sys::rowsets::kObject, unit.table)) {
      for (const ByteView row : rows_.about(sys::allocunits::kObject, rowset[sys::rowsets::kId])) {
        missed.units.push_back(row[sys::allocunits::kId]);
      }
    }
    throw UntrackedUnits(std::move(missed));
  }
}

void Catalog::track(RowsetId rowset) {
  for (const ByteView row : rows_.about(sys::allocunits::kObject, rowset)) {
    if (AllocationUnit* found = unit(row[sys::allocunits::kId])) {
      set_tracked(*found, true);
    }
  }
}

ByteView Catalog::in_row_allocation(RowsetId rowset) const {
  for (const ByteView row : rows_.about(sys::allocunits::kObject, rowset)) {
    if (row[sys::allocunits::kType] == sys::allocunits::kInRow) {
      return row;
    }
  }
  return {};
}

AllocationUnit* Catalog::in_row_unit(RowsetId rowset) {
  const ByteView row = in_row_allocation(rowset);
  return row.empty() ? nullptr : unit(row[sys::allocunits::kId]);
}

const TableVersion* Catalog::current(ObjectId table) {
  if (!stale_.empty()) {
    refresh();
  }
  const auto found = objects_.find(table);
  return found == objects_.end() ? nullptr : found->second.current;
}

const TableVersion* Catalog::committed(ObjectId table) const {
  const auto found = objects_.find(table);
  return found == objects_.end() ? nullptr : found->second.committed;
}

void Catalog::commit(ObjectId table) {
  const TableVersion* version = current(table);
  Versions& versions = objects_[table];
  if (std::exchange(versions.committed, version) != version) {
    refresh_units(table, versions);
  }
}

std::vector<const TableVersion*> Catalog::committed_tables() const {
  std::vector<const TableVersion*> selected;
  for (const auto& [id, versions] : objects_) {
    if (is_selected(versions.committed)) {
      selected.push_back(versions.committed);
    }
  }
  std::ranges::sort(selected, {}, [](const TableVersion* version) {
    return std::tie(version->table->schema, version->table->name, version->table->id);
  });
  return selected;
}

}  // namespace trnkit
