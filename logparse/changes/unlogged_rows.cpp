// The part of SchemaEvents for TRUNCATE and SWITCH, which take and move rows without logging them.
#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/schema_events.hpp"

namespace trnkit {
namespace {

bool has_pages(ByteView unit) {
  return !unit.empty() && !unit[sys::allocunits::kFirstIam].is_null();
}

// Leaves them sorted, and each once.
void add_freed_pages(const Transaction& transaction, AllocationUnitId unit,
                     std::vector<PageId>& pages) {
  for (const AllocatedPage& freed : transaction.freed) {
    if (freed.unit == unit) {
      pages.push_back(freed.page);
    }
  }
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
}

}  // namespace

// TRUNCATE takes the IAM chain from the rowset's allocation unit.
void SchemaEvents::note_emptied(Transaction& transaction, Lsn lsn, ByteView before,
                                ByteView after) {
  namespace layout = sys::allocunits;
  const RowsetId rowset_id = before[layout::kOwner];
  const bool unit_stays = !after.empty() && after[layout::kOwner] == rowset_id &&
                          after[layout::kType] == layout::kInRow;
  const std::optional<ObjectId> table = database_.catalog.rows().owner_of(rowset_id);
  if (before[layout::kType] != layout::kInRow || !has_pages(before) || !table ||
      (unit_stays && has_pages(after))) {
    return;
  }
  const bool continues = std::ranges::any_of(transaction.emptied, [&](const EmptiedRowset& other) {
    return other.version->table->id == *table;
  });
  if (unit_stays && !continues) {
    settle(transaction, *table);
  }
  const TableVersion* version = settled_version(transaction, *table);
  const Rowset* rowset = version == nullptr ? nullptr : version->find(rowset_id);
  const AllocationUnit* unit = database_.catalog.unit(before[layout::kId]);
  if (rowset == nullptr || unit == nullptr || !unit->tracked) {
    return;
  }
  EmptiedRowset emptied{lsn, version, rowset, {}, !unit_stays};
  if (reports_ && version->rowsets.size() > 1) {
    try {
      emptied.pages = database_.pages_of(rowset_id);
    } catch (const InputError& error) {
      transaction.hold_fault(lsn, version, error.what());  // harmless if it commits in the base
    }
    add_freed_pages(transaction, unit->id, emptied.pages);
  }
  // Partitions that are empty anyway count too, for a load may give them pages before it settles.
  for (const Rowset& other : version->rowsets) {
    const ByteView other_unit = database_.catalog.in_row_allocation(other.id);
    if (unit_stays && !continues && !other_unit.empty() && !has_pages(other_unit)) {
      transaction.emptied.push_back({lsn, version, &other, {}, false});
    }
  }
  transaction.emptied.push_back(std::move(emptied));
  transaction.tables.try_emplace(*table, TouchedTable{lsn}).first->second.moved_rows = true;
}

void SchemaEvents::settle_emptied(Transaction& transaction, ObjectId table) {
  const auto others = std::ranges::stable_partition(transaction.emptied, [&](const auto& emptied) {
    return emptied.version->table->id != table;
  });
  std::vector<EmptiedRowset> emptied(std::make_move_iterator(others.begin()),
                                     std::make_move_iterator(others.end()));
  transaction.emptied.erase(others.begin(), others.end());
  std::erase_if(emptied, [&](const EmptiedRowset& each) {
    return each.unit_replaced && database_.catalog.in_row_allocation(each.rowset->id).empty();
  });
  if (emptied.empty()) {
    return;
  }
  const TableVersion* version = emptied.back().version;
  const bool whole_table = std::ranges::all_of(version->rowsets, [&](const Rowset& rowset) {
    const ByteView unit = database_.catalog.in_row_allocation(rowset.id);
    return std::ranges::contains(emptied, &rowset, &EmptiedRowset::rowset) ||
           (!unit.empty() && !has_pages(unit));
  });
  transaction.needs_review = true;
  if (whole_table) {
    transaction.hold({.lsn = emptied.back().lsn,
                      .op = Op::truncate,
                      .flags = Held::not_on_page,
                      .version = version});
    return;
  }
  for (const EmptiedRowset& each : emptied) {
    hold_rows(transaction,
              {.lsn = each.lsn, .op = Op::remove, .version = each.version, .rowset = each.rowset},
              &each.pages);
  }
}

// In a SWITCH, two rowsets exchange their tables. Both tables have the same columns.
void SchemaEvents::note_switch(Transaction& transaction, Lsn lsn, ByteView before, ByteView after) {
  const RowsetId id = before[sys::rowsets::kId];
  const std::array tables{before[sys::rowsets::kTable], after[sys::rowsets::kTable]};
  for (const ObjectId table : tables) {
    const auto touched = transaction.tables.find(table);
    if (touched != transaction.tables.end() && !touched->second.switching) {
      settle(transaction, table);
    }
  }
  const TableVersion* from = settled_version(transaction, tables[0]);
  const TableVersion* to = settled_version(transaction, tables[1]);
  if (from == nullptr || to == nullptr) {
    return;
  }
  const Rowset*& rowset = transaction.switched[id];
  rowset = from->find(id) != nullptr ? from->find(id) : rowset;
  const bool wanted = from->selected || to->selected ||
                      database_.catalog.committed(tables[0]) == nullptr ||
                      database_.catalog.committed(tables[1]) == nullptr;
  if (rowset != nullptr && wanted) {
    database_.catalog.track(id);
    hold_rows(transaction, {.lsn = lsn, .op = Op::remove, .version = from, .rowset = rowset});
    hold_rows(transaction, {.lsn = lsn, .op = Op::insert, .version = to, .rowset = rowset});
  }
}

}  // namespace trnkit
