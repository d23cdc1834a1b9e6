#include "logparse/changes/row_capture.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/changes/row_values.hpp"
#include "logparse/pages/fragments.hpp"
#include "logparse/pages/redo.hpp"
#include "logparse/pages/unit_pages.hpp"

namespace trnkit {
namespace {

[[gnu::always_inline]] inline bool changes_one_row(const Record& record) {
  switch (record.operation()) {
    case Operation::insert_rows:
      return record[record::row::kRowset] != RowsetId{} && record.elements().count() <= 3;
    case Operation::delete_rows:
    case Operation::modify_row:
    case Operation::modify_columns:
      return record[record::row::kRowset] != RowsetId{};
    default:
      return false;
  }
}

bool is_modify(const Record& record) {
  return record.operation() == Operation::modify_row ||
         record.operation() == Operation::modify_columns;
}

// The record in the slot that a row record is about to change; empty if it adds one.
[[gnu::always_inline]] inline ByteView old_record(const Record& record, ShadowPage& page) {
  if (record.operation() == Operation::insert_rows) {
    const bool replaces = !slots_shift(record.context()) ||
                          (record[record::row::kRowFlags] & record::row::kOverwritesGhost) != 0;
    return replaces ? page.row(record.slot()) : ByteView();
  }
  if (!page.knows(record.slot())) {
    learn_row(record, page);
  }
  return page.row(record.slot());
}

[[gnu::always_inline]] inline ByteView new_record(const Record& record, const ShadowPage& page) {
  const bool removed = record.operation() == Operation::delete_rows &&
                       record.context() != Context::mark_as_ghost && slots_shift(record.context());
  return removed ? ByteView() : page.row(record.slot());
}

}  // namespace

u8 RowCapture::flags_for(Transaction& transaction, const AllocationUnit& unit) {
  const bool hidden = transaction.is_system || (!transaction.tables.empty() &&
                                                schemas_.before_row_change(transaction, unit));
  return hidden ? Held::hidden : 0;
}

void RowCapture::hold_unknown_row(Transaction& transaction, u8 flags, const Record& record,
                                  const AllocationUnit& unit, const ShadowPage& page) const {
  const Held change{.lsn = record.lsn,
                    .op = is_modify(record) ? Op::update : Op::remove,
                    .flags = static_cast<u8>(flags | Held::unknown),
                    .version = unit.version,
                    .rowset = unit.rowset};
  transaction.needs_review = true;
  transaction.hold(change,
                   is_modify(record) ? record.elements().skip(kKeyElement).next() : ByteView(),
                   database_.pages.explain(record.page(), page.fault()));
}

[[gnu::always_inline]] inline PageFault RowCapture::change_row(const Record& record,
                                                               const AllocationUnit& unit,
                                                               ShadowPage& page) {
  Transaction& transaction = database_.open.find_or_add(record.transaction());
  const u8 flags = flags_for(transaction, unit);
  const ByteView old = old_record(record, page);
  if (old.empty() && record.operation() != Operation::insert_rows) [[unlikely]] {
    hold_unknown_row(transaction, flags, record, unit, page);
    return database_.pages.apply(record, page);
  }

  ByteView before;
  try {
    before = database_.aborted.row_for(old);
  } catch (const InputError& error) {
    transaction.hold_fault(record.lsn, unit.version, error.what());
  }
  const size_t offset = transaction.bytes.size();
  transaction.bytes.append(before);
  const PageFault fault = database_.pages.apply(record, page);
  const ByteView written = new_record(record, page);
  const bool stays = is_live_row(written);
  if (fault != PageFault::none || (before.empty() && !stays)) {
    transaction.bytes.shrink_to(offset);
    return fault;
  }

  Held& change = transaction.held.emplace_back();
  change.lsn = record.lsn;
  change.op = before.empty() ? Op::insert : stays ? Op::update : Op::remove;
  change.flags = flags;
  change.before_size = before.size();
  change.offset = offset;
  change.version = unit.version;
  change.rowset = unit.rowset;
  if (record.has_flag(record::kAcceleratedRecovery)) {
    transaction.uses_adr = true;
    database_.aborted.forget(written);
  }
  if (stays || transaction.uses_adr) {
    change.after_size = written.size();
    transaction.bytes.append(written);
  }
  if (!is_modify(record) && (record[record::row::kRowFlags] & record::row::kHalfOfUpdate) != 0) {
    change.flags |= Held::half_of_update;
  }
  if (record.context() == Context::heap && change.op != Op::update &&
      (is_modify(record) ||
       record_kind(stays ? written : transaction.before(change)) == RecordKind::forwarded)) {
    pair_heap_move(transaction, {record.page(), record.slot()});
  }
  return PageFault::none;
}

PageFault RowCapture::user_record(const Record& record, const AllocationUnit& unit) {
  const auto [page, stale] = database_.pages.prepare(record);
  const bool is_work = unit.rowset != nullptr && record.transaction() != TransactionId{} &&
                       !record.is_compensation();
  PageFault fault = PageFault::none;
  if (is_work && page.type() == PageType::data && changes_one_row(record)) [[likely]] {
    fault = change_row(record, unit, page);
  } else if (is_work) {
    fault = change_many_rows(record, unit, page);
  } else {
    fault = database_.pages.apply(record, page);
  }
  if (page.type() == PageType::index) {
    return PageFault::none;  // rows are found without the B-tree
  }
  return stale != PageFault::none ? stale : fault;
}

// A heap row that outgrows its page appears at a new place, and then goes from the old one.
void RowCapture::pair_heap_move(Transaction& transaction, Rid place) {
  Held& change = transaction.held.back();
  const bool appears = change.op == Op::insert;
  const ByteView row = appears ? transaction.after(change) : transaction.before(change);
  const Rid home = record_kind(row) == RecordKind::forwarded ? stub_of_forwarded(row) : place;
  if (appears) {
    transaction.arrival = {home, transaction.held.size()};
    return;
  }
  const auto arrival = std::exchange(transaction.arrival, {});
  if (arrival.held == 0 || arrival.home != home || change.rowset->layout == nullptr) {
    return;
  }
  Held& appeared = transaction.held[arrival.held - 1];
  const bool only_moved = comparable_values(*change.rowset->layout, transaction.after(appeared)) ==
                          comparable_values(*change.rowset->layout, row);
  appeared.flags |= only_moved ? Held::hidden : Held::half_of_update;
  change.flags |= only_moved ? Held::hidden : Held::half_of_update;
}

void RowCapture::hold_page_rows(Transaction& transaction, Held change, const ShadowPage& page,
                                size_t first, size_t end) {
  for (size_t slot = first; slot < std::min(end, page.slot_count()); ++slot) {
    if (const ByteView row = page.row(slot); is_live_row(row)) {
      const bool arrives = change.op == Op::insert;
      transaction.hold(change, arrives ? ByteView() : row, arrives ? row : ByteView());
    }
  }
}

// Page images are a bulk load's inserts. All else here is rows that move.
PageFault RowCapture::change_many_rows(const Record& record, const AllocationUnit& unit,
                                       ShadowPage& page) {
  const Operation operation = record.operation();
  const bool inserts = operation == Operation::insert_rows;
  const bool loads = (operation == Operation::format_page && record.elements().count() != 0) ||
                     (inserts && record[record::row::kRowset] != RowsetId{});
  if (!loads && !holds_moves_) {
    return database_.pages.apply(record, page);
  }
  Transaction& transaction = database_.open.find_or_add(record.transaction());
  Held change{.lsn = record.lsn,
              .op = Op::remove,
              .flags = Held::hidden | Held::copy,
              .version = unit.version,
              .rowset = unit.rowset};
  const bool retypes =
      operation == Operation::modify_header && record[record::row::kOffset] == page::kType.offset;
  if (page.type() == PageType::data && operation == Operation::delete_split) {
    hold_page_rows(transaction, change, page, record.slot(),
                   record.slot() + record[record::delete_split::kCount]);
  } else if (page.type() == PageType::data && retypes) {
    hold_page_rows(transaction, change, page, 0, page.slot_count());
  }
  if (loads) {
    change.flags = flags_for(transaction, unit);
  }
  const PageFault fault = database_.pages.apply(record, page);
  change.op = Op::insert;
  if (page.type() == PageType::data && inserts) {
    hold_page_rows(transaction, change, page, record.slot(),
                   record.slot() + inserted_row_count(record.elements()));
  } else if (page.type() == PageType::data && (loads || retypes)) {
    hold_page_rows(transaction, change, page, 0, page.slot_count());
  }
  return fault;
}

PageFault RowCapture::catalog_record(const Record& record, const AllocationUnit& unit) {
  const auto [page, stale] = database_.pages.prepare(record);
  const ObjectId table = unit.table;
  // Work outside transactions only counts things, such as identity values.
  const bool matters = page.type() == PageType::data && record.transaction() != TransactionId{} &&
                       (changes_one_row(record) || record.operation() == Operation::root_change);
  old_row_.clear();
  if (matters) {
    old_row_.append(old_record(record, page));
  }
  const PageFault fault = database_.pages.apply(record, page);
  const auto live = [](ByteView row) { return is_live_row(row) ? row : ByteView(); };
  if (matters && fault == PageFault::none) {
    schemas_.catalog_row(&database_.open.find_or_add(record.transaction()), record, table,
                         live(old_row_.view()), live(new_record(record, page)));
  }
  if (page.type() == PageType::index) {
    return PageFault::none;
  }
  if (matters && old_row_.empty() && is_modify(record) &&
      !database_.pages.is_before_end_of_base()) {
    return page.fault();
  }
  return stale != PageFault::none ? stale : fault;
}

PageFault RowCapture::fragment_record(const Record& record, const AllocationUnit& unit) {
  const auto [page, stale] = database_.pages.prepare(record);
  if (record.transaction() != TransactionId{} && changes_one_row(record)) {
    const ByteView old = old_record(record, page);
    const bool known = !old.empty() || record.operation() == Operation::insert_rows;
    database_.open.find_or_add(record.transaction())
        .fragments.add({record.page(), record.slot()}, record.lsn, unit.table,
                       known ? std::optional(old) : std::nullopt);
  }
  const PageFault fault = database_.pages.apply(record, page);
  return stale != PageFault::none ? stale : fault;
}

void RowCapture::note_release(const Record& record) {
  const bool may_release =
      record.operation() == Operation::modify_row ||
      (record.operation() == Operation::set_bits && record[record::set_bits::kValue] == 0);
  if (record.context() != Context::iam || !may_release || record.transaction() == TransactionId{}) {
    return;
  }
  if (const AllocationUnit* unit = database_.catalog.unit(record.allocation_unit());
      unit != nullptr && unit->tracked) {
    if (Transaction& transaction = database_.open.find_or_add(record.transaction());
        !transaction.is_system) {
      transaction.first_freed.try_emplace(unit->table, record.lsn);
    }
  }
}

void RowCapture::allocation_record(const Record& record) {
  database_.pages.redo_record(record);
  if (record.operation() != Operation::modify_row || record.is_compensation()) {
    return;
  }
  const AllocationUnit* unit = database_.catalog.unit(record.allocation_unit());
  const bool tracked = unit != nullptr && unit->tracked && record.transaction() != TransactionId{};
  for_each_allocation_change(record, [&](PageId id, bool allocated) {
    const bool was_unused = database_.pages.awaits_format(id);
    if (!allocated) {
      database_.pages.note_freed(id);
    }
    if (!tracked) {
      return;
    }
    Transaction& transaction = database_.open.find_or_add(record.transaction());
    if (allocated) {
      database_.pages.expect_format(id, unit->id, transaction.begin_lsn);
    }
    if (unit->role != AllocationUnit::Role::rows || unit->rowset == nullptr) {
      return;
    }
    if (!allocated && !transaction.is_system) {
      transaction.first_freed.try_emplace(unit->table, record.lsn);
    }
    const AllocatedPage page{record.lsn, id, unit->id, unit->version};
    if (allocated) {
      database_.open.root_of(transaction).allocated.push_back(page);
    } else if (!was_unused && unit->version->rowsets.size() > 1) {
      transaction.freed.push_back(page);
    }
  });
}

}  // namespace trnkit
