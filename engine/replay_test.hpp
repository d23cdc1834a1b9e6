// A scripted source and an empty target of each kind, for the tests of replay.
#pragma once

#include <cstdio>
#include <filesystem>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "base/test_support.hpp"
#include "engine/replay.hpp"
#include "engine/validate.hpp"
#include "testdata/workloads.hpp"

namespace trnkit {

// Each kind of server is started when a test first needs it. With TRNKIT_SERVERS set, servers live
// in that folder and are left running.
class TestServers {
 public:
  static TestServers& all() {
    static TestServers servers;
    return servers;
  }

  ~TestServers() {
    for (const auto& [kind, url] : urls_) {
      if (kept_ == nullptr && !url.empty()) {
        script("crash", kind);
      }
    }
  }

  // Empty if it cannot be started.
  const std::string& url(const std::string& kind) {
    if (!urls_.contains(kind)) {
      urls_[kind] = script("start", kind);
    }
    return urls_[kind];
  }

 private:
  TestServers() {
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::others_exec,
                                 std::filesystem::perm_options::add);
  }

  std::string script(const char* action, const std::string& kind) {
    const std::string command = fmt::format("scripts/servers {} {} '{}/{}'", action, kind,
                                            kept_ == nullptr ? folder_.path() : kept_, kind);
    FILE* output = popen(command.c_str(), "r");
    char line[200] = {};
    const bool has_line = std::fscanf(output, "%199s", line) == 1;
    return pclose(output) == 0 && has_line ? line : "";
  }

  const char* kept_ = std::getenv("TRNKIT_SERVERS");
  testdata::TempFolder folder_;
  std::map<std::string, std::string> urls_;
};

class ReplayFixture : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is("sqlite") && TestServers::all().url(GetParam()).empty()) {
      ASSERT_EQ(std::getenv("CI"), nullptr) << GetParam() << " does not start";
      GTEST_SKIP() << GetParam() << " is not installed";
    }
    use_empty_target();
  }

  void use_empty_target() {
    static int targets = 0;
    const std::string name = fmt::format("t{}_{}", getpid(), ++targets);
    if (is("sqlite")) {
      options.target.url = fmt::format("sqlite:{}/{}.db", scratch.path(), name);
      return;
    }
    const std::string& url = options.target.url = TestServers::all().url(GetParam());
    sql("CREATE DATABASE " + name);
    options.target.url = url.substr(0, url.rfind('/') + 1) + name;
    options.settings.target_schema = is("postgresql") ? "public" : "";
  }

  bool is(const char* kind) const { return GetParam() == kind; }
  bool is_mysql() const { return is("mysql") || is("mariadb"); }
  std::string pick(const char* sqlite, const char* postgresql, const char* mysql) const {
    return is("sqlite") ? sqlite : is("postgresql") ? postgresql : mysql;
  }

  // The rows as "1|a;2|b", with NULL as nothing. Names are quoted as in standard SQL.
  std::string sql(const std::string& statement) const {
    const std::string& url = options.target.url;
    const std::vector<SqlRow> rows = sql_connector(url)({url})->query(
        is_mysql() ? absl::StrReplaceAll(statement, {{"\"", "`"}}) : statement);
    return absl::StrJoin(
        rows, ";", [](std::string* out, const SqlRow& row) { *out += absl::StrJoin(row, "|"); });
  }

  testdata::Database& db() { return database ? *database : database.emplace(backups.path()); }

  template <class Work>
  testdata::Outcome commit(Work work) {
    testdata::Transaction transaction = db().begin();
    work(transaction);
    return transaction.commit();
  }

  // A table t(id, v) whose rows 1, 2, ... hold these values, and a full backup.
  void start_with(const std::vector<testdata::Datum>& values, const char* type = "varchar(20)") {
    db().create_table(
        {.name = "dbo.t", .columns = {{"id", "int", false}, {"v", type}}, .key = {"id"}});
    commit([&](auto& tx) {
      for (size_t i = 0; i < values.size(); ++i) {
        tx.insert("dbo.t", {i + 1, values[i]});
      }
    });
    db().full_backup();
  }
  std::string rows_of_t() const { return sql("SELECT * FROM t ORDER BY 1"); }

  Source source() { return {{.paths = {backups.path()}, .threads = 2}, warnings}; }

  TaskStatus run() {
    Source input = source();
    return replay(input, options);
  }

  TaskStatus catch_up() {
    db().log_backup();
    return run();
  }

  // The message of the error that a run ends with.
  std::string failure() {
    try {
      run();
    } catch (const Error& error) {
      return error.what();
    }
    return "the run succeeded";
  }

  std::string differences() {
    Source input = source();
    std::vector<std::string> lines;
    for (const TableValidation& table : validate(input, {options.target}).tables) {
      for (const Difference& row : table.listed) {
        lines.push_back(fmt::format("{} {} {} {}", "MED"[static_cast<int>(row.kind)], table.name,
                                    row.key, absl::StrJoin(row.columns, ",")));
      }
    }
    std::sort(lines.begin(), lines.end());
    return absl::StrJoin(lines, ";");
  }

  template <class Check>
  void in_both_modes(Check check) {
    for (const bool transactional : {false, true}) {
      SCOPED_TRACE(transactional ? "transactional" : "batch");
      options.settings.sql.transactional = transactional;
      run();
      check();
      EXPECT_EQ(differences(), "");
      use_empty_target();
    }
  }

  testdata::TempFolder backups;
  testdata::TempFolder scratch;
  std::optional<testdata::Database> database;
  HeardWarnings warnings;
  ReplayOptions options;
};

inline auto every_sql_target() {
  return testing::Values("sqlite", "postgresql", "mariadb", "mysql");
}

inline std::string kind_as_name(const testing::TestParamInfo<std::string>& kind) {
  return kind.param;
}

}  // namespace trnkit
