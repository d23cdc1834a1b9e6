#include "testdata/database.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/error.hpp"
#include "testdata/server/server.hpp"

namespace trnkit::testdata {
namespace {

ServerOptions checked_options(ServerOptions options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) {
      throw UsageError("{}", rule);
    }
  };
  require(options.stripes >= 1 && options.stripes <= 64, "a backup has 1 to 64 stripes");
  require(options.data_files >= 1 && options.log_files >= 1 && options.data_files <= 64 &&
              options.log_files <= 64,
          "a database has 1 to 64 data files, and as many log files");
  require(options.vlf_size >= 256 << 10 && options.vlf_size % (64 << 10) == 0,
          "a VLF's size is a multiple of 64 KB, from 256 KB");
  require(options.sector_size == 512 || options.sector_size == 4096,
          "a sector has 512 or 4096 bytes");
  require(!options.database.empty() && options.database.size() <= 100 &&
              !options.database.contains('/'),
          "a database's name has 1 to 100 bytes, and no slash");
  return options;
}

std::string made_folder(std::string folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    throw Error("cannot create {}: {}", folder, problem.message());
  }
  return folder;
}

}  // namespace

Server::Server(std::string output_folder, ServerOptions server_options)
    : folder(std::move(output_folder)),
      options(checked_options(std::move(server_options))),
      journal(options, folder),
      space(journal),
      catalog(space, rowsets),
      backups(journal, folder, catalog.first_allocation_units_page()) {}

LiveTable& Server::table(const std::string& name) const {
  auto found = by_name.find(name);
  found = found != by_name.end() ? found : by_name.find(with_schema(name));
  if (found == by_name.end()) {
    throw Error("there is no table {}", name);
  }
  return *found->second;
}

void Server::rename(LiveTable& table, const std::string& old_name) {
  by_name.erase(old_name);
  if (table.now.exists) {
    by_name[table.now.def.name] = &table;
  }
}

Database::Database(const std::string& folder, const ServerOptions& options)
    : server_(std::make_unique<Server>(made_folder(folder), options)) {
  checkpoint();
}

Database::~Database() = default;

Transaction Database::begin(TransactionOptions options) {
  const u32 number = ++server_->last_session;
  Xact xact{.name = std::move(options.name),
            .marked = options.marked,
            .login_sid = server_->catalog.add_user(options.login),
            .session = static_cast<u32>(51 + server_->sessions.size()),
            .can_roll_back = !options.never_rolls_back,
            .leaves_rows = options.leaves_rows && server_->options.accelerated_recovery};
  const auto session = std::make_shared<Session>(Session{*server_, number, std::move(xact)});
  server_->sessions[number] = session;
  return Transaction(session);
}

void Database::create_table(const TableDef& table) {
  Transaction transaction = begin({.name = "CREATE TABLE", .never_rolls_back = true});
  transaction.create_table(table);
  transaction.commit();
}

void Database::create_user(const std::string& login) { server_->catalog.add_user(login); }

void Database::advance_clock(double seconds) {
  if (std::abs(seconds) > 1) {
    server_->journal.log.flush();  // a server never holds a block back for so long
  }
  server_->journal.clock.advance(std::llround(seconds * LogTime::kTicksPerSecond));
}

CommitTime Database::now() const { return server_->journal.clock.now(); }

void Database::checkpoint() {
  for (const LiveTable& table : server_->tables) {
    for (size_t i = 0; table.now.exists && !table.committed && i < table.now.partitions.size();
         ++i) {
      server_->catalog.store_row_count(*table.now.partitions[i].data.in_row);
    }
  }
  server_->backups.checkpoint();
}

void Database::clean_up_ghosts() {
  for (const auto& [unit, key] : std::exchange(server_->space.ghosts, {})) {
    BTree(server_->space, *unit).expunge(key);
  }
}

BackupFiles Database::full_backup() {
  start_backup(false);
  return finish_backup();
}

BackupFiles Database::log_backup() {
  if (server_->expected) {
    server_->expected->flush();
  }
  return server_->backups.back_up_log();
}

void Database::start_backup(bool differential) {
  checkpoint();
  server_->backups.start(differential);
}

void Database::continue_backup(double share) { server_->backups.copy_share(share); }

BackupFiles Database::finish_backup() {
  BackupFiles files = server_->backups.finish();
  expect_from_here();
  return files;
}

std::vector<std::string> Database::copy_files() {
  checkpoint();
  expect_from_here();
  return server_->backups.copy_files();
}

void Database::expect_from_here() {
  if (server_->expected) {
    server_->expected->flush();
  } else if (server_->options.write_expected) {
    server_->expected = std::make_unique<NewFile>(server_->folder + "/expected.jsonl");
  }
}

Lsn Database::end_of_log() const { return server_->journal.log.end(); }

u64 Database::log_bytes() const { return server_->journal.log.bytes_written(); }

std::vector<std::string> Database::tables() const {
  std::vector<std::string> names;
  for (const auto& [name, table] : server_->by_name) {
    names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

const TableDef& Database::definition(const std::string& table) const {
  return server_->table(table).now.def;
}

size_t Database::row_ids(const std::string& table) const {
  return server_->table(table).now.rows.size();
}

const Row* Database::row(const std::string& table, RowId id) const {
  const std::optional<Row>& values = server_->table(table).now.rows.at(id).values;
  return values ? &*values : nullptr;
}

Contents Database::committed_rows() const {
  Contents contents;
  for (const LiveTable& table : server_->tables) {
    const TableState& state = table.committed ? *table.committed : table.now;
    if (!state.exists || !state.def.remember_rows) {
      continue;
    }
    std::vector<std::string>& rows = contents[state.def.name];
    for (const ModelRow& row : state.rows) {
      if (const std::optional<Row>& values = row.locked_by != 0 ? row.committed : row.values) {
        rows.push_back(state.shape->to_json(*values));
      }
    }
    std::ranges::sort(rows);
  }
  return contents;
}

TempFolder::TempFolder() : path_(std::filesystem::temp_directory_path() / "trnkit-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw Error("cannot create {}: {}", path_, errno_text());
  }
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace trnkit::testdata
