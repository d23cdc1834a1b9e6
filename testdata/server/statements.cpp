// The statements of a Transaction that change rows, and its ways of ending.
#include <algorithm>

#include "base/error.hpp"
#include "testdata/server/server.hpp"

namespace trnkit::testdata {
namespace {

ModelRow& lock_live_row(Session& session, LiveTable& table, RowId id) {
  ModelRow& row = session.lock_row(table, id);
  if (!row.values) {
    throw Error("row {} of {} is gone", id, table.now.def.name);
  }
  return row;
}

void insert_placed(Session& session, LiveTable& table, const Row& row, RowPlace& place, u16 flags) {
  RowWriter writer = session.writer(table);
  writer.logging.row_flags = flags;
  session.expect("insert", table, writer.insert(row, place), nullptr, &row);
}

void remove_placed(Session& session, LiveTable& table, const Row& row, const RowPlace& place,
                   u16 flags) {
  if (session.xact.leaves_rows) {
    throw Error("a transaction that leaves its rows cannot delete");
  }
  RowWriter writer = session.writer(table);
  writer.logging.row_flags = flags;
  session.expect("delete", table, writer.remove(row, place), &row, nullptr);
}

void update_placed(Session& session, LiveTable& table, const Row& before, const Row& after,
                   RowPlace& place) {
  RowWriter writer = session.writer(table);
  if (writer.must_move(before, after)) {
    remove_placed(session, table, before, place, record::row::kHalfOfUpdate);
    insert_placed(session, table, after, place, record::row::kHalfOfUpdate);
  } else if (before != after) {
    session.expect("update", table, writer.update(before, after, place), &before, &after);
  }
}

RowId add_model_row(Session& session, LiveTable& table) {
  table.now.rows.emplace_back();
  session.lock_row(table, table.now.rows.size() - 1);
  return table.now.rows.size() - 1;
}

bool has_pages(const TableState& table) {
  return std::ranges::any_of(table.partitions, [](const Partition& partition) {
    return !partition.data.in_row->pages.iams.empty();
  });
}

}  // namespace

RowId Transaction::insert(const std::string& name, Row row) {
  LiveTable& table = session_->use(name);
  fit_row(*table.now.shape, row);
  if (!table.now.def.remember_rows) {
    RowPlace place;
    insert_placed(*session_, table, row, place, 0);
    return 0;
  }
  const RowId id = add_model_row(*session_, table);
  insert_placed(*session_, table, row, table.now.rows[id].place, 0);
  table.now.rows[id].values = std::move(row);
  return id;
}

void Transaction::update(const std::string& name, RowId id, Row values) {
  LiveTable& table = session_->use(name);
  fit_row(*table.now.shape, values);
  ModelRow& row = lock_live_row(*session_, table, id);
  update_placed(*session_, table, *row.values, values, row.place);
  row.values = std::move(values);
}

void Transaction::set(const std::string& name, RowId id, const std::string& column, Datum value) {
  LiveTable& table = session_->use(name);
  Row values = *lock_live_row(*session_, table, id).values;
  values[table.now.shape->position_of(column)] = std::move(value);
  update(name, id, std::move(values));
}

void Transaction::remove(const std::string& name, RowId id) {
  LiveTable& table = session_->use(name);
  ModelRow& row = lock_live_row(*session_, table, id);
  remove_placed(*session_, table, *row.values, row.place, 0);
  row.values.reset();
}

void Transaction::update_keys(const std::string& name,
                              const std::vector<std::pair<RowId, Row>>& rows) {
  LiveTable& table = session_->use(name);
  for (const auto& [id, values] : rows) {
    const ModelRow& row = lock_live_row(*session_, table, id);
    remove_placed(*session_, table, *row.values, row.place, record::row::kHalfOfUpdate);
  }
  for (const auto& [id, values] : rows) {
    ModelRow& row = table.now.rows[id];
    fit_row(*table.now.shape, row.values.emplace(values));
    insert_placed(*session_, table, *row.values, row.place, record::row::kHalfOfUpdate);
  }
}

void Transaction::write_part(const std::string& name, RowId id, const std::string& column,
                             size_t offset, const std::string& part) {
  LiveTable& table = session_->use(name);
  ModelRow& row = lock_live_row(*session_, table, id);
  const size_t position = table.now.shape->position_of(column);
  const ColumnType& type = table.now.shape->columns[position].type;
  Row after = *row.values;
  if (offset + part.size() > after[position].text.size()) {
    throw Error("the part reaches past the end of {}", column);
  }
  after[position].text.replace(offset, part.size(), part);
  const i32 physical = table.now.partitions[row.place.partition]
                           .data.layout.live_column(table.now.column_ids[position])
                           .number;
  const auto stored = std::ranges::find(row.place.off_row, physical, &OffRowValue::physical_column);
  if (stored == row.place.off_row.end() || after == *row.values) {
    update(name, id, std::move(after));
    return;
  }
  const size_t start = encode_plain(type, after[position].text.substr(0, offset)).size();
  overwrite_off_row(session_->server.space, session_->xact, *stored, start,
                    encode_plain(type, part));
  if (!has_text_pointer(type)) {
    session_->writer(table).rewrite(after, row.place);
  }
  session_->expect("update", table, {}, &*row.values, &after);
  row.values = std::move(after);
}

void Transaction::update_known(const std::string& name, const Row& before, const Row& after) {
  LiveTable& table = session_->use(name);
  RowPlace place{table.now.partition_of(before)};
  update_placed(*session_, table, before, after, place);
}

void Transaction::remove_known(const std::string& name, const Row& before) {
  LiveTable& table = session_->use(name);
  remove_placed(*session_, table, before, {table.now.partition_of(before)}, 0);
}

void Transaction::bulk_load(const std::string& name, std::vector<Row> rows, bool logged) {
  LiveTable& table = session_->use_alone(name);
  if (has_pages(table.now) || table.now.def.cdc) {
    for (Row& row : rows) {
      insert(name, std::move(row));
    }
    return;
  }
  Space& space = session_->server.space;
  const Shape& shape = *table.now.shape;
  std::vector<std::vector<ModelRow*>> loads(table.now.partitions.size());
  table.now.rows.reserve(table.now.rows.size() + rows.size());
  for (Row& values : rows) {
    fit_row(shape, values);
    session_->expect("insert", table, {}, nullptr, &values);
    const RowPlace place{table.now.partition_of(values),
                         shape.is_heap() || shape.clustering.unique ? 0 : space.next_uniquifier++};
    loads[place.partition].push_back(
        &table.now.rows.emplace_back(ModelRow{std::move(values), place}));
  }
  RowWriter writer = session_->writer(table);
  for (size_t i = 0; i < loads.size(); ++i) {
    const Rowset& rowset = table.now.partitions[i].data;
    writer.fill(rowset, loads[i],
                logged ? RowWriter::Filling::page_images : RowWriter::Filling::unlogged);
    space.release_on_rollback(session_->xact, *rowset.in_row);
    for (const ModelRow* row : loads[i]) {
      writer.add_index_entries(*row->values, row->place);
    }
  }
}

void Transaction::truncate(const std::string& name) {
  LiveTable& table = session_->use_alone(name);
  if (!has_pages(table.now)) {
    return;
  }
  std::vector<Unit*> units;
  for (const Partition& partition : table.now.partitions) {
    units.append_range(partition.data.units());
    std::ranges::transform(partition.indexes, std::back_inserter(units), &Rowset::in_row);
  }
  Space& space = session_->server.space;
  session_->alter({&table}, [&] {
    for (Unit* unit : units) {
      space.release_all(session_->xact, *unit);
    }
  });
  for (Unit* unit : units) {
    space.release_on_rollback(session_->xact, *unit);
  }
  for (ModelRow& row : table.now.rows) {
    row.values.reset();
  }
  session_->expect("truncate", table, {}, nullptr, nullptr);
}

size_t Transaction::savepoint(const std::string& name) {
  if (!name.empty()) {
    const Bytes wide = encode_utf16(name);
    RecordDraft draft(Operation::mark_savepoint, Context::null, 34);
    session_->server.journal.append(&session_->xact, draft.add({wide}));
  }
  session_->savepoints.push_back({session_->xact.undo.size(), session_->events.size()});
  return session_->savepoints.size() - 1;
}

void Transaction::roll_back_to(size_t savepoint) {
  Xact& xact = session_->xact;
  if (!xact.can_roll_back || savepoint >= session_->savepoints.size()) {
    throw Error("the transaction cannot go back to that savepoint");
  }
  const Session::Savepoint point = session_->savepoints[savepoint];
  session_->savepoints.resize(savepoint + 1);
  Journal& journal = session_->server.journal;
  const auto first = std::ranges::find(xact.undo.begin() + static_cast<i64>(point.undo),
                                       xact.undo.end(), true, &Xact::Undo::logs);
  if (xact.leaves_rows && first != xact.undo.end()) {
    RecordDraft draft(Operation::ctr_nest_abort, Context::null, 44);
    xact.cancelling = first->previous;
    journal.append(&xact, draft.set(Field<Lsn>{32}, first->previous));
  }
  journal.roll_back(xact, point.undo);
  std::vector<ExpectedEvent>& events = session_->events;
  const auto undone = std::span(events).subspan(point.events);
  for (ExpectedEvent& event : undone) {
    event = {nullptr, event.table, event.shape};
  }
  const auto gone = std::ranges::remove_if(undone, [](const ExpectedEvent& event) {
    return event.shape != event.table->now.shape || !event.table->now.exists ||
           !event.table->committed;
  });
  events.resize(events.size() - gone.size());
}

Outcome Transaction::commit() { return session_->finish(Operation::commit_xact); }

Outcome Transaction::roll_back() {
  Xact& xact = session_->xact;
  Journal& journal = session_->server.journal;
  if (!xact.can_roll_back) {
    throw Error("the transaction was begun as one that never rolls back");
  }
  if (journal.options.accelerated_recovery && !xact.leaves_rows && !xact.undo.empty()) {
    RecordDraft draft(Operation::forget_xact, Context::try_transition_to_non_ctr,
                      record::kHeaderSize);
    journal.append(&xact, draft);
  }
  journal.roll_back(xact, 0);
  return session_->finish(Operation::abort_xact);
}

bool Transaction::can_use(const std::string& table) const {
  return session_->can_use(session_->server.table(table));
}

bool Transaction::can_change(const std::string& table, RowId id) const {
  const u32 holder = session_->server.table(table).now.rows.at(id).locked_by;
  return can_use(table) && (holder == 0 || holder == session_->number);
}

bool Transaction::can_alter(const std::string& table) const {
  return session_->can_use_alone(session_->server.table(table));
}

}  // namespace trnkit::testdata
