// For tests: a database to script, with an index cache of its own.
#pragma once

#include <cstdlib>

#include "engine/source.hpp"
#include "testdata/database.hpp"

namespace trnkit {

class ScriptedDatabase : public Observer {
 public:
  explicit ScriptedDatabase(const testdata::ServerOptions& options = {})
      : db(backups.path(), options) {
    setenv("XDG_CACHE_HOME", cache.path().c_str(), 1);
    db.create_table(
        {.name = "dbo.t", .columns = {{"id", "int"}, {"v", "varchar(900)"}}, .key = {"id"}});
  }
  ~ScriptedDatabase() override { unsetenv("XDG_CACHE_HOME"); }

  // Of all the backups so far, unless paths are given.
  std::unique_ptr<Source> open(SourceOptions options = {}) {
    if (options.paths.empty()) {
      options.paths = {backups.path()};
    }
    options.threads = 1;
    return std::make_unique<Source>(std::move(options), *this);
  }

  testdata::Outcome commit_a_row(testdata::TransactionOptions options = {}) {
    testdata::Transaction transaction = db.begin(std::move(options));
    add_row(transaction);
    return transaction.commit();
  }

  void add_row(testdata::Transaction& transaction) {
    transaction.insert("dbo.t", {++rows_, std::string(800, 'x')});
  }

  void progress(std::string_view activity, u64 /*done*/, u64 /*total*/) override {
    chunks_read += activity == "reading the log" ? 1 : 0;
  }
  void warn(std::string_view message) override { warnings += message; }

  testdata::TempFolder cache;
  testdata::TempFolder backups;
  testdata::Database db;
  size_t chunks_read = 0;
  std::string warnings;

 private:
  int rows_ = 0;
};

}  // namespace trnkit
