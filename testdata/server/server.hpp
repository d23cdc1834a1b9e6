// What Database and Transaction are made of.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "testdata/backup/backups.hpp"
#include "testdata/database.hpp"
#include "testdata/server/system_catalog.hpp"

namespace trnkit::testdata {

// A row change or a TRUNCATE. It has no LSN if no single record stands for it. With no `op`, it is
// only a place where the table's DDL so far is announced.
struct ExpectedEvent {
  const char* op;
  const LiveTable* table;
  std::shared_ptr<const Shape> shape;
  Lsn lsn;
  std::string before;
  std::string after;
};

struct Server {
  Server(std::string output_folder, ServerOptions server_options);

  LiveTable& table(const std::string& name) const;

  // Notes a table's name, or that it is gone. `old_name` is empty for a new one.
  void rename(LiveTable& table, const std::string& old_name);

  ObjectId new_object_id() { return ObjectId{next_object += 16}; }

  std::string folder;
  ServerOptions options;
  Journal journal;
  Space space;
  RowsetFactory rowsets;
  SystemCatalog catalog;
  Backups backups;

  std::deque<LiveTable> tables;
  absl::flat_hash_map<std::string, LiveTable*> by_name;
  std::map<u32, std::shared_ptr<Session>> sessions;  // those still open
  u32 last_session = 0;
  i32 next_object = 901578250;
  std::unique_ptr<NewFile> expected;
};

struct Session {
  struct Savepoint {
    size_t undo;
    size_t events;
  };

  // These take locks, and throw if they would have to wait.
  LiveTable& use(const std::string& name);
  LiveTable& use_alone(const std::string& name);
  ModelRow& lock_row(LiveTable& table, RowId id);
  bool can_use(const LiveTable& table) const;
  bool can_use_alone(const LiveTable& table) const;

  // Has a rollback bring back the table as it is now.
  void remember(LiveTable& table);

  // Writes to the catalog what `change` does to the tables.
  void alter(std::initializer_list<LiveTable*> tables, const std::function<void()>& change);

  RowWriter writer(const LiveTable& table) { return {server.space, xact, table.now}; }
  void expect(const char* op, const LiveTable& table, Lsn lsn, const Row* before, const Row* after);
  Outcome finish(Operation outcome);

  Server& server;
  u32 number;
  Xact xact;
  bool finished = false;
  std::vector<ExpectedEvent> events;
  std::vector<Savepoint> savepoints;
  std::vector<LiveTable*> used;
  std::vector<std::pair<LiveTable*, RowId>> locked;
};

// Checks a row against its table, and pads its values.
void fit_row(const Shape& shape, Row& row);

// The lines of expected.jsonl for a session that has just committed, and still has its locks.
std::string spell_events(const Session& session, const Outcome& commit);

inline std::string with_schema(const std::string& table) {
  return table.contains('.') ? table : "dbo." + table;
}

}  // namespace trnkit::testdata
