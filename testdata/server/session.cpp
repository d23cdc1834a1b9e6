#include <algorithm>

#include "base/error.hpp"
#include "testdata/server/server.hpp"

namespace trnkit::testdata {

void fit_row(const Shape& shape, Row& row) {
  if (row.size() != shape.columns.size()) {
    throw Error("{} has {} columns, not {}", shape.name, shape.columns.size(), row.size());
  }
  for (size_t i = 0; i < row.size(); ++i) {
    if (row[i].is_null && !shape.columns[i].nullable) {
      throw Error("{}.{} cannot be NULL", shape.name, shape.columns[i].name);
    }
    pad_value(shape.columns[i].type, row[i]);
  }
}

bool Session::can_use(const LiveTable& table) const {
  return !table.committed || table.users.contains(number);
}

bool Session::can_use_alone(const LiveTable& table) const {
  return table.users.size() == table.users.count(number);
}

LiveTable& Session::use(const std::string& name) {
  LiveTable& table = server.table(name);
  if (finished || !can_use(table)) {
    throw Error("{}", finished ? "the transaction has ended" : name + " is being altered");
  }
  if (table.users.insert(number).second) {
    used.push_back(&table);
    server.journal.lock_table(xact, table.now.id, false);
  }
  return table;
}

LiveTable& Session::use_alone(const std::string& name) {
  const LiveTable& table = server.table(name);
  if (!can_use_alone(table) || !table.now.def.remember_rows || xact.leaves_rows) {
    throw Error("this transaction cannot have {} to itself", name);
  }
  LiveTable& held = use(name);
  server.journal.lock_table(xact, held.now.id, true);
  remember(held);
  return held;
}

void Session::remember(LiveTable& table) {
  const auto copy = std::make_shared<const TableState>(table.now);
  if (!table.committed) {
    table.committed = copy;
  }
  xact.on_rollback(
      [this, &table, copy] {
        const std::string old_name = table.now.exists ? table.now.def.name : "";
        table.now = *copy;
        server.rename(table, old_name);
      },
      false);
}

ModelRow& Session::lock_row(LiveTable& table, RowId id) {
  ModelRow& row = table.now.rows.at(id);
  if (row.locked_by != 0 && row.locked_by != number) {
    throw Error("row {} of {} is locked by another transaction", id, table.now.def.name);
  }
  if (std::exchange(row.locked_by, number) == 0) {
    row.committed = row.values;
    locked.emplace_back(&table, id);
  }
  if (xact.can_roll_back) {
    xact.on_rollback(
        [&table, id, values = row.values, place = row.place] {
          table.now.rows[id].values = values;
          table.now.rows[id].place = place;
        },
        false);
  }
  return row;
}

void Session::alter(std::initializer_list<LiveTable*> tables, const std::function<void()>& change) {
  CatalogRows before;
  CatalogRows after;
  for (const LiveTable* table : tables) {
    server.catalog.describe(table->now, before);
  }
  change();
  for (LiveTable* table : tables) {
    table->now.modified = server.catalog.now();
    server.catalog.describe(table->now, after);
  }
  server.catalog.publish(xact, before, after);
}

void Session::expect(const char* op, const LiveTable& table, Lsn lsn, const Row* before,
                     const Row* after) {
  if (server.options.write_expected) {
    const Shape& shape = *table.now.shape;
    events.push_back({op, &table, table.now.shape, lsn,
                      before != nullptr ? shape.to_json(*before) : "",
                      after != nullptr ? shape.to_json(*after) : ""});
  }
}

Outcome Session::finish(Operation outcome) {
  if (std::exchange(finished, true)) {
    throw Error("the transaction has ended");
  }
  Journal& journal = server.journal;
  journal.clock.advance(1);
  const Lsn lsn = journal.end(xact, outcome);
  const Outcome result{xact.id, xact.begin, lsn,
                       lsn.is_null() ? CommitTime{} : journal.clock.now()};
  if (outcome == Operation::commit_xact) {
    journal.log.flush();
    if (server.expected) {
      server.expected->write(spell_events(*this, result));
    }
  }
  for (const auto& [table, id] : locked) {
    if (id < table->now.rows.size()) {
      table->now.rows[id].locked_by = 0;
      table->now.rows[id].committed.reset();
    }
  }
  for (LiveTable* table : used) {
    table->users.erase(number);
    table->committed.reset();
    if (!table->now.exists) {
      table->now.rows = {};
    }
  }
  server.sessions.erase(number);
  return result;
}

}  // namespace trnkit::testdata
