#include "logparse/changes/schema_events.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/ddl_review.hpp"

namespace trnkit {
namespace {

size_t unclaimed_columns(const TableVersion& version) {
  size_t count = 0;
  for (const Rowset& rowset : version.rowsets) {
    count = std::max(count, rowset.unclaimed_columns);
  }
  return count;
}

// Whether rows that were rewritten under `during` now hold values that no event has told of. A
// column that was added before the rewriting, or after it, has only its stored default.
bool rewrite_added_values(const TableVersion& during, const TableVersion& after) {
  if (during.rowsets.empty() || after.rowsets.empty()) {
    return true;
  }
  const Rowset& then = during.rowsets.front();
  const Rowset* now = after.find(then.id);
  const std::vector<Column>& old = during.table->columns;
  for (size_t i = 0; i < after.table->columns.size(); ++i) {
    const bool had_storage = now == nullptr || (now->columns[i].sparse_id == 0 &&
                                                now->columns[i].null_bit <= then.physical_columns);
    if (had_storage && !std::ranges::contains(old, after.table->columns[i].id, &Column::id)) {
      return true;
    }
  }
  return false;
}

// A SWITCH gives one table's rowset to another, which SQL Server allows only between like tables.
void require_same_columns(const Rowset& rowset, const Table& table) {
  const auto same_type = [](const StoredColumn& stored, const Column& column) {
    return stored.type.id == column.type.id;
  };
  if (rowset.layout != nullptr && !std::ranges::equal(rowset.columns, table.columns, same_type)) {
    throw InputError("the catalog is damaged: it gives the table a partition with other columns");
  }
}

}  // namespace

void SchemaEvents::catalog_row(Transaction* transaction, const Record& record,
                               ObjectId system_table, ByteView before, ByteView after) {
  const bool forward = transaction != nullptr && !record.is_compensation() && !before.empty();
  const bool switches = forward && system_table == sys::rowsets::kObject && !after.empty() &&
                        before[sys::rowsets::kTable] != after[sys::rowsets::kTable];
  if (switches) {
    note_switch(*transaction, record.lsn, before, after);
  } else if (forward && system_table == sys::allocunits::kObject && !transaction->is_system) {
    note_emptied(*transaction, record.lsn, before, after);
  }
  const std::vector<ObjectId> tables = database_.catalog.change_row(system_table, before, after);
  if (transaction == nullptr || record.operation() == Operation::root_change) {
    return;
  }
  for (const ObjectId id : tables) {
    TouchedTable& table =
        transaction->tables.try_emplace(id, TouchedTable{record.lsn}).first->second;
    table.last = record.lsn;
    table.settled = false;
    table.switching = table.switching || switches;
    table.moved_rows = table.moved_rows || switches;
  }
  // A rename cannot wait, for the transaction may give the old name to another table.
  if (forward && system_table == sys::schobjs::kObject && !after.empty() &&
      (name_in(before) != name_in(after) ||
       before[sys::schobjs::kSchema] != after[sys::schobjs::kSchema]) &&
      database_.catalog.committed(after[sys::schobjs::kId]) != nullptr) {
    settle(*transaction, after[sys::schobjs::kId]);
  }
}

const TableVersion* SchemaEvents::settled_version(const Transaction& transaction,
                                                  ObjectId table) const {
  const auto touched = transaction.tables.find(table);
  const size_t end = touched == transaction.tables.end() ? 0 : touched->second.last_ddl;
  for (size_t i = std::min(end, transaction.held.size()); i != 0; --i) {
    const Held& change = transaction.held[i - 1];
    if (change.op == Op::ddl && concerns(change, table)) {
      return change.version;
    }
  }
  return database_.catalog.committed(table);
}

bool SchemaEvents::before_row_change(Transaction& transaction, const AllocationUnit& unit) {
  const auto touched = transaction.tables.find(unit.table);
  if (touched == transaction.tables.end() || touched->second.settled) {
    return false;
  }
  const TableVersion* settled = settled_version(transaction, unit.table);
  if (settled != nullptr && unit.rowset->unclaimed_columns > unclaimed_columns(*settled)) {
    if (auto& rewrites = touched->second.rewrites;
        rewrites.empty() || rewrites.back().version != unit.version) {
      rewrites.push_back({database_.pages.position(), unit.version});
    }
    return true;
  }
  settle(transaction, unit.table);
  return false;
}

void SchemaEvents::settle(Transaction& transaction, ObjectId table) {
  const auto found = transaction.tables.find(table);
  if (found == transaction.tables.end() || found->second.settled) {
    return;
  }
  TouchedTable& touched = found->second;
  settle_emptied(transaction, table);
  const TableVersion* before = settled_version(transaction, table);
  const TableVersion* after = database_.catalog.current(table);
  if (before != after) {
    hold_ddl(transaction, touched.last, before, after);
    touched.last_ddl = transaction.held.size();
  }
  const auto rewrites = std::exchange(touched.rewrites, {});
  if (!rewrites.empty() && before != nullptr && after != nullptr &&
      (unclaimed_columns(*after) > unclaimed_columns(*before) ||
       std::ranges::any_of(rewrites, [&](const auto& rewrite) {
         return rewrite_added_values(*rewrite.version, *after);
       }))) {
    transaction.hold(
        {.lsn = touched.last, .op = Op::truncate, .flags = Held::not_on_page, .version = after});
    hold_all_rows(transaction, touched.last, *after);
  }
  touched.settled = true;
  touched.switching = false;
}

void SchemaEvents::hold_ddl(Transaction& transaction, Lsn lsn, const TableVersion* before,
                            const TableVersion* after) {
  const auto hold = [&](const TableVersion* old_version, const TableVersion* version, bool hidden) {
    Held change{.lsn = lsn, .op = Op::ddl, .flags = Held::not_on_page, .version = version};
    change.flags |= hidden ? Held::hidden : 0;
    change.old_version = old_version;
    transaction.hold(change);
  };
  transaction.needs_review = true;
  const bool crosses = self_contained_ && before != nullptr && after != nullptr &&
                       before->selected != after->selected &&
                       database_.catalog.committed(after->table->id) != nullptr;
  if (crosses && after->selected) {
    hold(nullptr, after, false);
    hold_all_rows(transaction, lsn, *after);
  } else if (crosses) {
    hold(before, nullptr, false);
  }
  hold(before, after, crosses || same_schema(before, after));
  if (after != nullptr && after->opaque) {
    transaction.hold_fault(lsn, after, refusal(*after->table));
  }
}

// Holds `change` once for each row of its rowset.
void SchemaEvents::hold_rows(Transaction& transaction, Held change,
                             const std::vector<PageId>* pages) {
  if (!reports_) {
    return;
  }
  change.flags |= Held::not_on_page;
  transaction.needs_review = true;
  try {
    require_same_columns(*change.rowset, *change.version->table);
    ShadowPage scratch;
    for (const PageId id : pages != nullptr ? *pages : database_.pages_of(change.rowset->id)) {
      const ShadowPage* page = database_.read_data_page(id, change.rowset->id, scratch);
      if (page == nullptr) {
        continue;
      }
      database_.for_each_row(*page, [&](size_t /*slot*/, ByteView row) {
        const bool arrives = change.op == Op::insert;
        transaction.hold(change, arrives ? ByteView() : row, arrives ? row : ByteView());
      });
    }
  } catch (const InputError& error) {
    transaction.hold_fault(change.lsn, change.version, error.what());
  }
}

void SchemaEvents::hold_all_rows(Transaction& transaction, Lsn lsn, const TableVersion& version) {
  for (const Rowset& rowset : version.rowsets) {
    hold_rows(transaction, {.lsn = lsn, .op = Op::insert, .version = &version, .rowset = &rowset});
  }
}

// A child transaction, such as one that makes statistics, must not publish its parent's DDL.
bool SchemaEvents::hand_to_older(const Transaction& transaction, ObjectId table) {
  for (Transaction* other : database_.open.all()) {
    if (other->begin_lsn < transaction.begin_lsn && other->tables.contains(table)) {
      other->tables[table].settled = false;
      return true;
    }
  }
  return false;
}

void SchemaEvents::commit(Transaction& transaction) {
  for (const auto& [table, touched] : transaction.tables) {
    if (!touched.moved_rows && touched.last_ddl == 0 && hand_to_older(transaction, table)) {
      continue;
    }
    settle(transaction, table);
    check_partitions(database_.catalog, transaction, table);
    const TableVersion* last = database_.catalog.current(table);
    if (last != nullptr && database_.catalog.committed(table) == nullptr) {
      give_final_name(database_.catalog.archive(), transaction, *last);
    }
    database_.catalog.commit(table);
  }
}

void SchemaEvents::abort(Transaction& transaction) {
  for (const auto& [table, touched] : transaction.tables) {
    if (!hand_to_older(transaction, table)) {
      database_.catalog.commit(table);
    }
  }
}

}  // namespace trnkit
