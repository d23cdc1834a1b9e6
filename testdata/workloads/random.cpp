// Interleaved transactions that do anything that their locks allow.
#include <algorithm>
#include <array>
#include <set>

#include "testdata/workloads/random_tables.hpp"

namespace trnkit::testdata {
namespace {

constexpr size_t kRandomSessions = 4;
constexpr size_t kMostRandomTables = 7;

const std::map<std::string, std::string>& wider_types() {
  static const std::map<std::string, std::string> wider{{"tinyint", "smallint"},
                                                        {"smallint", "int"},
                                                        {"int", "bigint"},
                                                        {"decimal(9,2)", "decimal(19,2)"},
                                                        {"varchar(20)", "nvarchar(20)"},
                                                        {"nvarchar(40)", "nvarchar(60)"},
                                                        {"varchar(300)", "varchar(400)"},
                                                        {"varbinary(30)", "varbinary(60)"},
                                                        {"varchar(700)", "varchar(900)"}};
  return wider;
}

bool have_same_columns(const TableDef& one, const TableDef& other) {
  return std::ranges::equal(one.columns, other.columns, [](const auto& a, const auto& b) {
    return a.name == b.name && a.type == b.type;
  });
}

bool allows_abandoned_rows(const TableDef& table) {
  return !table.heap && table.clustered_on.empty() && table.indexes.empty() &&
         std::ranges::none_of(table.columns, can_lie_off_row);
}

class RandomScript : public Script {
 public:
  RandomScript(Database& db, const WorkloadOptions& options)
      : db_(db),
        dice_(options.server.seed),
        draw_(dice_, options.without),
        may_abandon_(options.server.accelerated_recovery && !options.later_bases &&
                     !options.data_files) {}

  void set_up(u64 rows) override {
    for (int i = 0; i < 4; ++i) {
      const TableDef table = draw_.table();
      db_.create_table(table);
      Transaction load = db_.begin();
      for (u64 row = 0; row < rows / 2; ++row) {
        load.insert(table.name, draw_.row(table));
      }
      load.commit();
    }
  }

  Progress step(u64 /*wanted*/, double share) override {
    std::optional<Client>& slot = clients_[dice_.below(clients_.size())];
    if (!slot) {
      const bool abandons = may_abandon_ && share >= 0 && draw_.draws("abandoned-rows", 40);
      const bool marked = dice_.percent(3);
      slot = Client{db_.begin({.name = marked ? draw_.new_name("mark") : "user_transaction",
                               .marked = marked,
                               .leaves_rows = abandons}),
                    abandons, dice_.percent(10) ? 30U : 4U};
    }
    Client& client = *slot;
    if (dice_.below(client.patience) == 0) {
      end(slot, dice_.percent(client.abandons ? 50 : 80));
      return {0, 1};
    }
    if (dice_.percent(12)) {
      use_savepoints(client);
    }
    const std::string table = dice_.pick(db_.tables());
    if (!client.transaction.can_use(table) ||
        (client.abandons && !allows_abandoned_rows(db_.definition(table)))) {
      return {};
    }
    if (!client.abandons && client.transaction.can_alter(table) && dice_.percent(25)) {
      change_table(client, table);
      return {1, 0};
    }
    const u64 changes = dice_.percent(10) ? 1 + dice_.below(25) : 1;
    const u64 kind = dice_.below(100);
    for (u64 i = 0; i < changes; ++i) {
      change_row(client, table, kind);
    }
    return {changes, 0};
  }

  // Some stay open, as at the end of any log.
  void finish() override {
    for (std::optional<Client>& slot : clients_) {
      if (slot && dice_.percent(70)) {
        end(slot, dice_.percent(80));
      }
    }
  }

 private:
  using Keys = std::vector<std::pair<std::string, Datum>>;  // with their tables

  struct Client {
    Transaction transaction;
    bool abandons;
    u64 patience;
    size_t savepoints = 0;
    bool went_back = false;
    Keys inserted;
    Keys deleted;
    std::set<std::string> created;
  };

  void end(std::optional<Client>& slot, bool commits) {
    commits ? slot->transaction.commit() : slot->transaction.roll_back();
    for (const auto& [table, id] : !commits          ? slot->inserted
                                   : slot->went_back ? Keys()
                                                     : slot->deleted) {
      freed_ids_.emplace(table, id);
    }
    slot.reset();
  }

  void use_savepoints(Client& client) {
    if (client.savepoints == 0 || dice_.percent(30)) {
      client.savepoints = 1 + client.transaction.savepoint(dice_.percent(50) ? "point" : "");
      return;
    }
    client.savepoints = 1 + dice_.below(client.savepoints);
    client.transaction.roll_back_to(client.savepoints - 1);
    client.went_back = true;
  }

  std::optional<RowId> free_row(const Client& client, const std::string& table) {
    for (int attempt = 0; attempt < 10 && db_.row_ids(table) != 0; ++attempt) {
      const RowId id = dice_.below(db_.row_ids(table));
      if (db_.row(table, id) != nullptr && client.transaction.can_change(table, id)) {
        return id;
      }
    }
    return std::nullopt;
  }

  void change_row(Client& client, const std::string& table, u64 kind) {
    Transaction& transaction = client.transaction;
    const std::optional<RowId> id = kind < 35 ? std::nullopt : free_row(client, table);
    Row fresh = draw_.row(db_.definition(table));
    if (!id) {
      if (const auto freed = freed_ids_.extract(table)) {
        fresh[0] = freed.mapped();
      }
      client.inserted.emplace_back(table, fresh[0]);
      transaction.insert(table, fresh);
      return;
    }
    Row row = *db_.row(table, *id);
    if (kind < 72 || client.abandons) {
      update_some_columns(client, table, *id, fresh);
    } else if (kind < 88) {
      client.deleted.emplace_back(table, row[0]);
      transaction.remove(table, *id);
    } else if (kind < 92) {
      std::copy_n(row.begin(), 2, fresh.begin());
      transaction.remove(table, *id);
      transaction.insert(table, fresh);
    } else if (const auto other = free_row(client, table); kind < 96 && other && other != id) {
      Row other_row = *db_.row(table, *other);
      std::swap(row[0], other_row[0]);
      transaction.update_keys(table, {{*id, row}, {*other, other_row}});
    } else {
      transaction.set(table, *id, "id", fresh[0]);
    }
  }

  void update_some_columns(Client& client, const std::string& table, RowId id, const Row& fresh) {
    Row row = *db_.row(table, id);
    const size_t column = 2 + dice_.below(row.size() - 2);
    const ColumnDef& def = db_.definition(table).columns[column];
    const std::string& text = row[column].text;
    const bool is_binary = def.type == "image" || def.type == "varbinary(max)";
    const bool is_plain_text = (def.type.ends_with("text") || def.type.ends_with("char(max)")) &&
                               std::ranges::all_of(text, [](u8 byte) { return byte < 0x80; });
    if ((is_binary || is_plain_text) && !text.empty() && draw_.draws("partial-lob", 60)) {
      const size_t offset = dice_.below(text.size());
      const size_t length = 1 + dice_.below(std::min<size_t>(text.size() - offset, 9000));
      const std::string part = random_words(dice_, length).substr(0, length);
      if (def.type.ends_with("(max)")) {
        client.transaction.write_part(table, id, def.name, offset, part);
        return;
      }
      // It has no row record, so a reader folds it into any other change to that row.
      Transaction alone = db_.begin({.name = "UPDATETEXT"});
      if (alone.can_change(table, id)) {
        alone.write_part(table, id, def.name, offset, part);
      }
      alone.commit();
      return;
    }
    const u64 percent = dice_.percent(50) ? 0 : 40;
    for (size_t i = 2; i < row.size(); ++i) {
      row[i] = i == column || dice_.percent(percent) ? fresh[i] : row[i];
    }
    client.transaction.update(table, id, row);
  }

  void change_table(Client& client, const std::string& table) {
    Transaction& transaction = client.transaction;
    const TableDef def = db_.definition(table);
    const bool is_own = client.created.contains(table);
    const size_t tables = db_.tables().size();
    if (!def.partition_boundaries.empty() && !is_own && draw_.draws("switch", 50)) {
      switch_a_partition(client, def);
    } else if (!def.cdc && draw_.draws("truncate", 7)) {
      transaction.truncate(table);
      load_some(transaction, def);
    } else if (tables < kMostRandomTables && draw_.draws("create", 10)) {
      const TableDef created = draw_.table();
      transaction.create_table(created);
      client.created.insert(created.name);
      load_some(transaction, created);
    } else if (tables > 4 && draw_.draws("drop", 8) && !is_anyone_creating()) {
      transaction.drop_table(table);
    } else if (!is_own && draw_.draws("rename", 7)) {
      transaction.rename_table(table, draw_.new_name("t"));
    } else if (!is_own && draw_.draws("redesign", 5)) {
      const ColumnDef added = draw_.added_column(def);
      transaction.redesign(table, added,
                           dice_.between(RandomTables::kIndexedColumns, def.columns.size()));
      client.created.insert(table);
    } else if (draw_.draws("rebuild", 12)) {
      transaction.rebuild(table, draw_.compression(def));
    } else if (draw_.draws("online-rebuild", 15)) {
      rebuild_online(def);
    } else {
      change_column(transaction, def);
    }
  }

  bool is_anyone_creating() const {
    return std::ranges::any_of(clients_,
                               [](const auto& slot) { return slot && !slot->created.empty(); });
  }

  void load_some(Transaction& transaction, const TableDef& def) {
    std::vector<Row> rows(draw_.draws("bulk", 60) ? dice_.below(60) : 0);
    for (Row& row : rows) {
      row = draw_.row(def);
    }
    transaction.bulk_load(def.name, std::move(rows));
  }

  void rebuild_online(const TableDef& def) {
    Transaction alone = db_.begin({.name = "ALTER INDEX"});
    if (alone.can_alter(def.name)) {
      alone.rebuild(def.name, draw_.compression(def), true);
    }
    alone.commit();
  }

  void change_column(Transaction& transaction, const TableDef& def) {
    const size_t position = dice_.below(def.columns.size());
    const ColumnDef& column = def.columns[position];
    const bool is_free = position >= RandomTables::kIndexedColumns;
    if (is_free && wider_types().contains(column.type) && draw_.draws("alter-column", 80)) {
      transaction.alter_column(def.name, column.name, wider_types().at(column.type));
    } else if (is_free && draw_.draws("drop-column", 35)) {
      transaction.drop_column(def.name, column.name);
    } else if (position != 0 && draw_.draws("rename-column", 25)) {
      transaction.rename_column(def.name, column.name, draw_.new_name("c"));
    } else if (draw_.draws("add-column", 90)) {
      transaction.add_column(def.name, draw_.added_column(def));
    }
  }

  std::set<size_t> partitions_with_rows(const std::string& table,
                                        const std::vector<i64>& boundaries) const {
    std::set<size_t> partitions;
    for (RowId id = 0; id < db_.row_ids(table); ++id) {
      if (const Row* row = db_.row(table, id)) {
        partitions.insert(std::ranges::upper_bound(boundaries, std::stoll((*row)[0].text)) -
                          boundaries.begin());
      }
    }
    return partitions;
  }

  // Out to the table's staging table, or back in from there.
  void switch_a_partition(Client& client, const TableDef& def) {
    Transaction& transaction = client.transaction;
    std::string& stage = stages_[def.name];
    if (!std::ranges::contains(db_.tables(), stage) ||
        !have_same_columns(def, db_.definition(stage))) {
      stage = draw_.new_name("dbo.stage");
      transaction.create_staging_table(def.name, stage);
      client.created.insert(stage);
    }
    if (!transaction.can_alter(stage) || dice_.percent(20)) {
      return;
    }
    const std::set<size_t> staged = partitions_with_rows(stage, def.partition_boundaries);
    if (staged.empty()) {
      transaction.switch_partition(def.name, dice_.below(3), stage, 0);
    } else if (staged.size() == 1 && !partitions_with_rows(def.name, def.partition_boundaries)
                                          .contains(*staged.begin())) {
      transaction.switch_partition(stage, 0, def.name, *staged.begin());
    }
  }

  Database& db_;
  Dice dice_;
  RandomTables draw_;
  bool may_abandon_;
  std::array<std::optional<Client>, kRandomSessions> clients_;
  std::multimap<std::string, Datum> freed_ids_;
  std::map<std::string, std::string> stages_;
};

}  // namespace

std::unique_ptr<Script> make_random_script(Database& db, const WorkloadOptions& options) {
  return std::make_unique<RandomScript>(db, options);
}

}  // namespace trnkit::testdata
