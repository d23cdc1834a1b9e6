// The statements of a Transaction that change tables.
#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "testdata/server/server.hpp"

namespace trnkit::testdata {
namespace {

void release_rowset(Session& session, const Rowset& rowset) {
  for (Unit* unit : rowset.units()) {
    session.server.space.release_all(session.xact, *unit);
  }
}

// For a rowset that the catalog has just been told of. Its older units are `inherited`'s.
void release_new_units_on_rollback(Session& session, const Rowset& rowset,
                                   const Rowset& inherited = {}) {
  for (Unit* unit : rowset.units()) {
    if (!std::ranges::contains(inherited.units(), unit)) {
      session.server.space.release_on_rollback(session.xact, *unit);
    }
  }
}

void release_on_rollback(Session& session, const Partition& partition) {
  release_new_units_on_rollback(session, partition.data);
  for (const Rowset& index : partition.indexes) {
    release_new_units_on_rollback(session, index);
  }
}

Partition make_partition(Server& server, const TableState& table) {
  Partition partition{server.rowsets.make_data(table, table.def.compression)};
  for (size_t i = 0; i < table.shape->secondary.size(); ++i) {
    partition.indexes.push_back(server.rowsets.make_index(table, i));
  }
  return partition;
}

void create_with_column_ids(Session& session, const TableDef& def, std::vector<i32> column_ids) {
  Server& server = session.server;
  if (server.by_name.contains(with_schema(def.name))) {
    throw Error("there is already a table {}", def.name);
  }
  TableState state{.exists = true, .id = server.new_object_id(), .def = def};
  state.def.name = with_schema(def.name);
  state.key_name = "PK_" + state.def.name.substr(state.def.name.find('.') + 1);
  state.last_column_id = std::ranges::max(column_ids);
  state.column_ids = std::move(column_ids);
  state.created = server.catalog.now();
  state.reshape();
  state.schema_id = server.catalog.schema_id(state.shape->schema);
  while (state.partitions.size() <= def.partition_boundaries.size()) {
    state.partitions.push_back(make_partition(server, state));
  }
  LiveTable& table = server.tables.emplace_back();
  table.now.shape = state.shape;
  table.users.insert(session.number);
  session.used.push_back(&table);
  server.journal.lock_table(session.xact, state.id, true);
  session.remember(table);
  session.alter({&table}, [&] { table.now = std::move(state); });
  server.rename(table, "");
  for (const Partition& partition : table.now.partitions) {
    release_on_rollback(session, partition);
  }
}

// Runs change(Rowset&) on each partition after `redefine` has changed the table's columns.
template <class Redefine, class Change>
void alter_columns(Session& session, LiveTable& table, Redefine&& redefine, Change&& change) {
  const std::vector<Partition> before = table.now.partitions;
  session.alter({&table}, [&] {
    redefine(table.now);
    table.now.reshape();
    for (Partition& partition : table.now.partitions) {
      change(partition.data);
      session.server.rowsets.complete(table.now, partition.data);
    }
  });
  for (size_t i = 0; i < before.size(); ++i) {
    release_new_units_on_rollback(session, table.now.partitions[i].data, before[i].data);
  }
}

std::vector<ModelRow*> rows_in_partition(TableState& table, size_t partition) {
  std::vector<ModelRow*> rows;
  for (ModelRow& row : table.rows) {
    if (row.values && row.place.partition == partition) {
      rows.push_back(&row);
    }
  }
  return rows;
}

// Values off the row stay where they are when their columns get other numbers.
void renumber_off_row(const std::vector<ModelRow*>& rows,
                      const std::function<i32(i32)>& number_for) {
  for (ModelRow* row : rows) {
    std::erase_if(row->place.off_row, [&](OffRowValue& value) {
      value.physical_column = number_for(value.physical_column);
      return value.physical_column == 0;
    });
  }
}

// Runs `work` in another session, which commits at once.
void in_child_session(Session& parent, const char* name,
                      const std::function<void(Session&)>& work) {
  Session child{parent.server, parent.number, {.name = name, .parent = &parent.xact}};
  work(child);
  parent.server.journal.end(child.xact, Operation::commit_xact);
}

void rebuild_indexes(Session& session, LiveTable& table, size_t partition) {
  std::vector<Rowset>& indexes = table.now.partitions[partition].indexes;
  session.alter({&table}, [&] {
    for (size_t i = 0; i < indexes.size(); ++i) {
      release_rowset(session, indexes[i]);
      indexes[i] = session.server.rowsets.make_index(table.now, i);
    }
  });
  for (const Rowset& index : indexes) {
    release_new_units_on_rollback(session, index);
  }
  for (const ModelRow* row : rows_in_partition(table.now, partition)) {
    session.writer(table).add_index_entries(*row->values, row->place);
  }
}

void rebuild_partition(Session& session, LiveTable& table, size_t partition, bool online) {
  TableState& state = table.now;
  Rowset old = state.partitions[partition].data;
  Rowset fresh = session.server.rowsets.make_data(state, state.def.compression);
  fresh.large = fresh.overflow = nullptr;
  fresh.being_built = true;
  fresh.owned = !online;
  const auto announce = [&](Session& by) {
    by.alter({&table}, [&] { state.unfinished.emplace_back(partition, fresh); });
  };
  const std::vector<ModelRow*> rows = rows_in_partition(state, partition);
  renumber_off_row(rows, [&](i32 number) {
    const PhysicalColumn& column = old.layout.columns[number - 1];
    return column.dropped ? 0 : fresh.layout.live_column(column.id).number;
  });
  Rowset target = fresh;
  target.large = old.large;
  target.overflow = old.overflow;
  if (online) {
    in_child_session(session, "ONLINE_INDEX_DDL", announce);
    in_child_session(session, "OnlineIndexInsertTxn", [&](Session& child) {
      child.writer(table).fill(target, rows, RowWriter::Filling::row_by_row);
    });
  } else {
    announce(session);
    release_new_units_on_rollback(session, fresh);
    session.writer(table).fill(target, rows, RowWriter::Filling::page_images);
  }
  session.alter({&table}, [&] {
    session.server.space.release_all(session.xact, *old.in_row);
    target.being_built = false;
    target.owned = true;
    for (Unit* unit : target.units()) {
      session.xact.on_rollback([unit, owner = unit->rowset] { unit->rowset = owner; }, false);
      unit->rowset = target.id;
    }
    state.partitions[partition].data = target;
    state.unfinished.clear();
  });
  if (state.shape->is_heap()) {
    rebuild_indexes(session, table, partition);
  }
}

}  // namespace

void Transaction::create_table(const TableDef& table) {
  std::vector<i32> ids(table.columns.size());
  std::iota(ids.begin(), ids.end(), 1);
  create_with_column_ids(*session_, table, std::move(ids));
}

void Transaction::create_staging_table(const std::string& table, const std::string& name) {
  const TableState& model = session_->server.table(table).now;
  TableDef def = model.def;
  def.name = name;
  def.partition_boundaries.clear();
  create_with_column_ids(*session_, def, model.column_ids);
}

void Transaction::drop_table(const std::string& name) {
  LiveTable& table = session_->use_alone(name);
  session_->alter({&table}, [&] {
    for (const Partition& partition : table.now.partitions) {
      release_rowset(*session_, partition.data);
      for (const Rowset& index : partition.indexes) {
        release_rowset(*session_, index);
      }
    }
    table.now.exists = false;
  });
  session_->server.rename(table, table.now.def.name);
}

void Transaction::rename_table(const std::string& name, const std::string& new_name) {
  LiveTable& table = session_->use_alone(name);
  const std::string old_name = table.now.def.name;
  const std::string wanted =
      table.now.shape->schema + "." + new_name.substr(new_name.find('.') + 1);
  if (session_->server.by_name.contains(wanted)) {
    throw Error("there is already a table {}", wanted);
  }
  session_->alter({&table}, [&] {
    table.now.def.name = wanted;
    table.now.reshape();
  });
  session_->server.rename(table, old_name);
  if (table.committed->exists) {
    session_->expect(nullptr, table, {}, nullptr, nullptr);
  }
}

void Transaction::add_column(const std::string& name, const ColumnDef& column) {
  LiveTable& table = session_->use_alone(name);
  Datum fill = column.fill;
  const ColumnType type = parse_type(column.type, column.collation);
  pad_value(type, fill);
  alter_columns(
      *session_, table,
      [&](TableState& state) {
        state.def.columns.push_back(column);
        state.column_ids.push_back(++state.last_column_id);
      },
      [&](Rowset& rowset) {
        PhysicalColumn added = physical_column_at(table.now, table.now.column_ids.size() - 1);
        if (!fill.is_null) {
          added.stored_default =
              fmt::format("{} collate {}:", column.type, column.collation) + fill.text;
        }
        rowset.layout.add(added);
      });
  for (ModelRow& row : table.now.rows) {
    if (row.values) {
      row.values->push_back(fill);
    }
  }
}

void Transaction::drop_column(const std::string& name, const std::string& column) {
  LiveTable& table = session_->use_alone(name);
  const auto position = static_cast<i64>(table.now.shape->position_of(column));
  const i32 id = table.now.column_ids[position];
  alter_columns(
      *session_, table,
      [&](TableState& state) {
        state.def.columns.erase(state.def.columns.begin() + position);
        state.column_ids.erase(state.column_ids.begin() + position);
      },
      [&](Rowset& rowset) { rowset.layout.drop(rowset.layout.live_column(id)); });
  for (ModelRow& row : table.now.rows) {
    if (row.values) {
      row.values->erase(row.values->begin() + position);
    }
  }
}

void Transaction::rename_column(const std::string& name, const std::string& column,
                                const std::string& new_name) {
  LiveTable& table = session_->use_alone(name);
  session_->alter({&table}, [&] {
    TableDef& def = table.now.def;
    def.columns[table.now.shape->position_of(column)].name = new_name;
    std::ranges::replace(def.key, column, new_name);
    std::ranges::replace(def.clustered_on, column, new_name);
    for (IndexDef& index : def.indexes) {
      std::ranges::replace(index.columns, column, new_name);
    }
    table.now.reshape();
  });
}

void Transaction::alter_column(const std::string& name, const std::string& column,
                               const std::string& type) {
  LiveTable& table = session_->use_alone(name);
  const size_t position = table.now.shape->position_of(column);
  const i32 id = table.now.column_ids[position];
  const ColumnType parsed = parse_type(type, table.now.def.columns[position].collation);
  RowWriter writer = session_->writer(table);
  writer.logging = {};
  for (size_t partition = 0; partition < table.now.partitions.size(); ++partition) {
    Layout& layout = table.now.partitions[partition].data.layout;
    bool rows_stay = false;
    session_->alter({&table}, [&] { rows_stay = layout.add_successor(id, parsed); });
    const std::vector<ModelRow*> rows = rows_in_partition(table.now, partition);
    for (size_t i = 0; !rows_stay && i < rows.size(); ++i) {
      writer.rewrite(*rows[i]->values, rows[i]->place);
    }
    const i32 old_number = layout.live_column(id).number;
    renumber_off_row(rows, [&](i32 number) {
      return rows_stay && number == old_number ? layout.columns.back().number : number;
    });
  }
  alter_columns(
      *session_, table, [&](TableState& state) { state.def.columns[position].type = type; },
      [&](Rowset& rowset) {
        rowset.layout.promote_successor(id);
        rowset.layout.columns.back().source = position;
      });
}

void Transaction::add_foreign_key(const std::string& name, const std::string& column,
                                  const std::string& referenced_table, bool cascades_deletes) {
  LiveTable& table = session_->use_alone(name);
  const TableState& target = session_->server.table(referenced_table).now;
  session_->alter({&table}, [&] {
    table.now.references.push_back(
        {session_->server.new_object_id(),
         table.now.column_ids[table.now.shape->position_of(column)], target.id,
         target.column_ids[target.shape->position_of(target.def.key.at(0))], cascades_deletes});
  });
}

void Transaction::rebuild(const std::string& name, RowCompression compression, bool online) {
  LiveTable& table = session_->use_alone(name);
  if (online) {
    session_->xact.can_roll_back = false;
  }
  table.now.def.compression = compression;
  for (size_t partition = 0; partition < table.now.partitions.size(); ++partition) {
    rebuild_partition(*session_, table, partition, online);
  }
}

void Transaction::redesign(const std::string& name, const ColumnDef& added, size_t position) {
  const TableState& old = session_->use_alone(name).now;
  TableDef def = old.def;
  def.name = old.shape->schema + ".Tmp_" + old.shape->name;
  def.columns.insert(def.columns.begin() + static_cast<i64>(position), added);
  create_table(def);
  for (const ModelRow& row : old.rows) {
    if (row.values) {
      Row values = *row.values;
      values.insert(values.begin() + static_cast<i64>(position), added.fill);
      insert(def.name, std::move(values));
    }
  }
  drop_table(name);
  rename_table(def.name, name);
}

void Transaction::split_partition(const std::string& name, i64 boundary) {
  LiveTable& table = session_->use_alone(name);
  TableState& state = table.now;
  std::vector<i64>& boundaries = state.def.partition_boundaries;
  if (boundaries.empty() || std::ranges::contains(boundaries, boundary)) {
    throw Error("{} has no range to split at {}", name, boundary);
  }
  const i64 place = std::ranges::upper_bound(boundaries, boundary) - boundaries.begin();
  const auto added = static_cast<size_t>(place + 1);
  session_->alter({&table}, [&] {
    boundaries.insert(boundaries.begin() + place, boundary);
    state.partitions.insert(state.partitions.begin() + place + 1,
                            make_partition(session_->server, state));
  });
  release_on_rollback(*session_, state.partitions[added]);
  RowWriter writer = session_->writer(table);
  for (ModelRow& row : state.rows) {
    row.place.partition += row.place.partition >= added ? 1 : 0;
    if (row.values && state.partition_of(*row.values) != row.place.partition) {
      writer.remove(*row.values, row.place);
      writer.insert(*row.values, row.place);
    }
  }
}

void Transaction::switch_partition(const std::string& from, size_t from_partition,
                                   const std::string& to, size_t to_partition) {
  LiveTable& source = session_->use_alone(from);
  LiveTable& target = session_->use_alone(to);
  if (source.now.shape->columns != target.now.shape->columns ||
      !rows_in_partition(target.now, to_partition).empty()) {
    throw Error("{} must have the columns of {}, and no rows in that partition", to, from);
  }
  session_->alter({&source, &target}, [&] {
    std::swap(source.now.partitions.at(from_partition), target.now.partitions.at(to_partition));
  });
  for (ModelRow* row : rows_in_partition(source.now, from_partition)) {
    session_->expect("delete", source, {}, &*row->values, nullptr);
    session_->expect("insert", target, {}, nullptr, &*row->values);
    target.now.rows.push_back({std::exchange(row->values, std::nullopt), row->place});
    target.now.rows.back().place.partition = to_partition;
  }
}

}  // namespace trnkit::testdata
