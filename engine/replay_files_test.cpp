// When a folder of files is loaded anew. CSV and Parquet share that choice, and only CSV is linked
// here. apply/files_test.py has others read both.
#include <filesystem>
#include <set>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>

#include "base/test_support.hpp"
#include "engine/replay.hpp"
#include "engine/scripted_database_test.hpp"

namespace trnkit {
namespace {

using testing::ElementsAre;

// Loads t = {1,a}, which then gets a nullable column and the row 2,b. Gives the lines of its change
// files, without their times and positions.
std::vector<std::string> change_files_after_adding(const char* type) {
  ScriptedDatabase script;
  testdata::Transaction load = script.db.begin();
  load.insert("dbo.t", {1, "a"});
  load.commit();
  script.db.full_backup();
  testdata::Transaction alter = script.db.begin();
  alter.add_column("dbo.t", {"added", type});
  alter.commit();
  testdata::Transaction insert = script.db.begin();
  insert.insert("dbo.t", {2, "b", "12345678"});
  insert.commit();
  script.db.log_backup();

  const testdata::TempFolder lake;
  replay(*script.open(), {.target = {.url = "csv:" + lake.path()}});
  const std::filesystem::directory_iterator files(lake.path() + "/dbo/t");
  std::vector<std::string> lines;
  for (const auto& path : std::set<std::filesystem::path>(files, {})) {
    if (path.filename().string().starts_with("LOAD")) {
      continue;
    }
    for (const auto line : absl::StrSplit(content_of(path), '\n', absl::SkipEmpty())) {
      const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(',', 3));
      lines.push_back(fields.at(0) + " " + fields.at(3));
    }
  }
  return lines;
}

TEST(FileTargets, ANullableColumnIsAddedWithoutALoad) {
  EXPECT_THAT(change_files_after_adding("binary(8)"), ElementsAre(R"(I 2,"b",\x3132333435363738)"));
}

// SQL Server gives the old rows a value with no event. The generator leaves them NULL.
TEST(FileTargets, ANullableRowversionHasTheTableLoadedAnew) {
  EXPECT_THAT(change_files_after_adding("rowversion"),
              ElementsAre("T ,", R"(I 1,"a",)", R"(I 2,"b",\x3132333435363738)"));
}

}  // namespace
}  // namespace trnkit
