#include "logparse/changes/ddl_review.hpp"

#include <algorithm>
#include <functional>

#include "logparse/changes/row_values.hpp"

namespace trnkit {
namespace {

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

}  // namespace

bool concerns(const Held& change, ObjectId table) {
  const bool is_drop = change.version == nullptr && change.op == Op::ddl;
  const TableVersion* version = is_drop ? change.old_version : change.version;
  return version != nullptr && version->table->id == table;
}

void check_partitions(Catalog& catalog, Transaction& transaction, ObjectId table) {
  const TableVersion* before = catalog.committed(table);
  const TableVersion* after = catalog.current(table);
  if (before == nullptr || after == nullptr || before->rowsets.size() == after->rowsets.size()) {
    return;
  }
  const bool rebuilt = std::ranges::none_of(
      before->rowsets, [&](const Rowset& rowset) { return after->find(rowset.id) != nullptr; });
  if (rebuilt) {
    return;
  }
  const auto is_logged = [&](const Held& change) {
    return change.is_row() && !change.has(Held::not_on_page | Held::hidden) &&
           concerns(change, table);
  };
  if (!only_moves_rows(transaction, is_logged)) {
    transaction.hold_fault(transaction.tables[table].last, after,
                           "a partition range was split or merged, and the rows that moved cannot "
                           "be told from changed ones; start from a later backup");
  }
  for (Held& change : transaction.held) {
    change.flags |= is_logged(change) ? Held::hidden : 0;
  }
}

void give_final_name(SchemaArchive& archive, Transaction& transaction, const TableVersion& last) {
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

}  // namespace trnkit
