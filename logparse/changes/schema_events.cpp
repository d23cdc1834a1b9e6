#include "logparse/changes/schema_events.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/row_values.hpp"

namespace trnkit {
namespace {

bool same_name(const Table& a, const Table& b) { return a.schema == b.schema && a.name == b.name; }

// A rebuild writes stored defaults into the rows and forgets them.
bool same_column(Column a, const Column& b) {
  a.stored_default = b.stored_default;
  return a == b;
}

const TableVersion* either_version(const Held& change) {
  return change.version == nullptr && change.op == Op::ddl ? change.old_version : change.version;
}

bool concerns(const Held& change, ObjectId table) {
  const TableVersion* version = either_version(change);
  return version != nullptr && version->table->id == table;
}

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
    if (had_storage &&
        std::ranges::find(old, after.table->columns[i].id, &Column::id) == old.end()) {
      return true;
    }
  }
  return false;
}

// Whether the rows that arrive are those that leave.
bool only_moves_rows(const Transaction& transaction,
                     const std::function<bool(const Held&)>& counts) {
  BudgetedArray<size_t> arriving;
  BudgetedArray<size_t> leaving;
  for (const Held& change : transaction.held) {
    if (!counts(change)) {
      continue;
    }
    if (change.op == Op::update || change.has(Held::unknown) || change.rowset->layout == nullptr) {
      return false;
    }
    const bool arrives = change.op == Op::insert;
    const ByteView row = arrives ? transaction.after(change) : transaction.before(change);
    (arrives ? arriving : leaving)
        .push_back(std::hash<std::string>()(comparable_values(*change.rowset->layout, row)));
  }
  std::ranges::sort(arriving);
  std::ranges::sort(leaving);
  return std::ranges::equal(arriving, leaving);
}

bool has_pages(ByteView unit) {
  return !unit.empty() && !unit[sys::allocunits::kFirstIam].is_null();
}

}  // namespace

bool same_schema(const TableVersion* a, const TableVersion* b) {
  if (a == nullptr || b == nullptr || a->table == b->table) {
    return a == b || (a != nullptr && b != nullptr);
  }
  const Table& x = *a->table;
  const Table& y = *b->table;
  return same_name(x, y) && x.key == y.key && x.indexes == y.indexes && x.unstored == y.unstored &&
         a->opaque == b->opaque && std::ranges::equal(x.columns, y.columns, same_column);
}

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

// TRUNCATE logs no rows: it takes the IAM chain from the rowset's allocation unit.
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
    for (const AllocatedPage& freed : transaction.freed) {
      if (freed.unit == unit->id) {
        emptied.pages.push_back(freed.page);
      }
    }
    std::ranges::sort(emptied.pages);
    emptied.pages.erase(std::unique(emptied.pages.begin(), emptied.pages.end()),
                        emptied.pages.end());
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
    return std::ranges::find(emptied, &rowset, &EmptiedRowset::rowset) != emptied.end() ||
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

// SWITCH logs no rows either: two rowsets exchange their tables. Both tables have the same columns.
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

// How SPLIT and MERGE of a range log the rows that they move is not known. Deletes and inserts that
// cancel out are no changes in any case, and anything else is refused.
void SchemaEvents::check_partitions(Transaction& transaction, ObjectId table) {
  const TableVersion* before = database_.catalog.committed(table);
  const TableVersion* after = database_.catalog.current(table);
  if (before == nullptr || after == nullptr || before->rowsets.size() == after->rowsets.size()) {
    return;
  }
  const bool rebuilt = std::ranges::none_of(
      before->rowsets, [&](const Rowset& rowset) { return after->find(rowset.id) != nullptr; });
  const auto is_logged = [&](const Held& change) {
    return change.is_row() && !change.has(Held::not_on_page | Held::hidden) &&
           concerns(change, table);
  };
  if (rebuilt) {
    return;
  }
  if (!only_moves_rows(transaction, is_logged)) {
    transaction.hold_fault(transaction.tables[table].last, after,
                           "a partition range was split or merged, and the rows that moved cannot "
                           "be told from changed ones; start from a later backup");
  }
  for (Held& change : transaction.held) {
    change.flags |= is_logged(change) ? Held::hidden : 0;
  }
}

// A table designer fills a copy, drops the original and renames the copy, in one transaction. The
// copy's first name was never committed, so its events take the final one, and wait for it.
void SchemaEvents::give_final_name(Transaction& transaction, const TableVersion& last) {
  const ObjectId table = last.table->id;
  Lsn renamed_at;
  for (const Held& change : transaction.held) {
    if (change.op == Op::ddl && concerns(change, table) && change.old_version != nullptr &&
        change.version != nullptr &&
        !same_name(*change.old_version->table, *change.version->table)) {
      renamed_at = change.lsn;
    }
  }
  if (renamed_at.is_null()) {
    return;
  }
  SchemaArchive& archive = database_.catalog.archive();
  absl::flat_hash_map<const TableVersion*, const TableVersion*> renamed{{nullptr, nullptr}};
  const auto rename = [&](const TableVersion*& version) {
    const auto [found, is_new] = renamed.try_emplace(version);
    if (is_new) {
      Table& copy = archive.tables.emplace_back(*version->table);
      copy.schema = last.table->schema;
      copy.name = last.table->name;
      found->second =
          &archive.versions.emplace_back(&copy, version->rowsets, last.selected, version->opaque);
    }
    version = found->second;
  };
  for (Held& change : transaction.held) {
    if (!concerns(change, table)) {
      continue;
    }
    change.lsn = std::max(change.lsn, renamed_at);
    rename(change.version);
    if (change.op == Op::ddl) {
      rename(change.old_version);
      change.flags |= same_schema(change.old_version, change.version) ? Held::hidden : 0;
    }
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
    check_partitions(transaction, table);
    const TableVersion* last = database_.catalog.current(table);
    if (last != nullptr && database_.catalog.committed(table) == nullptr) {
      give_final_name(transaction, *last);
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
