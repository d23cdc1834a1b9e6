// DMS's table mappings and task settings, as files.
#include <gmock/gmock.h>

#include "apply/mapping/plain_value.hpp"
#include "apply/mapping/rules.hpp"
#include "apply/mapping/task_settings.hpp"
#include "base/error.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(TableMappings, WildcardsAreThoseOfDms) {
  EXPECT_TRUE(matches_wildcard("Ord%_s", "ORDERS"));
  EXPECT_TRUE(matches_wildcard("_[a-f]%", "éb"));
  EXPECT_TRUE(matches_wildcard(literal_pattern("a[%]_"), "a[%]_"));
  EXPECT_FALSE(matches_wildcard("a[_]b", "axb"));
  EXPECT_FALSE(matches_wildcard("%a", "ab"));
}

TEST(TableMappings, WhatIsNotUnderstoodIsAnError) {
  const std::string start =
      R"({"rules":[{"rule-type":"selection","rule-action":"include","rule-id":1,"value":null,)"
      R"("object-locator":{"schema-name":"%","table-name":"%"})";
  EXPECT_EQ(MappingRules::parse("\xef\xbb\xbf" + start + "}]}").selections.size(), 1);
  for (const auto& [rest, complaint] : std::map<std::string, std::string>{
           {R"(,"filter":[1]}]})", "\"filter\" is unknown"},
           {R"(,"rule-action":"exclude"}]})", "twice"},
           {R"(,"filters":[{"column-name":"a ","filter-conditions":[]}]}]})", "white space"},
           {R"(},{"rule-type":"transformation","rule-target":"column",
                  "rule-action":"add-before-image-columns"}]})",
            "not supported"},
           {"}],}", "not JSON"}}) {
    const std::string text = start + rest;
    EXPECT_THAT([&] { MappingRules::parse(text); },
                ThrowsMessage<UsageError>(HasSubstr(complaint)));
  }
}

TEST(TableMappings, ConversionsAreExactOrRefused) {
  const auto converted = [](const char* type, const char* text) -> std::string {
    const ColumnType column = *type_for_dms_name(type, 2, 4, 2);
    Buffer out;
    return append_plain(out, column, text) ? to_text(column, out.view()) : "refused";
  };
  EXPECT_EQ(converted("numeric", "-1.500"), "-1.50");
  EXPECT_EQ(converted("datetime", "1969-12-31 23:59:59.25"), "1969-12-31T23:59:59.25");
  EXPECT_EQ(converted("wstring", "éé"), "éé");
  for (const auto& [type, text] : {std::pair{"numeric", "100"},
                                   {"numeric", "1,5"},
                                   {"int2", "32768"},
                                   {"uint1", "-1"},
                                   {"date", "01/02/2024"},
                                   {"string", "abc"},
                                   {"date", "2024-01-02 03:00:00"}}) {
    EXPECT_EQ(converted(type, text), "refused") << text;
  }
}

TEST(TaskSettingsFile, IsReadInUtf16Too) {
  std::string bytes = "\xff\xfe";
  for (const char latin1 : std::string("{\"TargetMetadata\":{\"TargetSchema\":\"\xe9\"}}\r\n")) {
    bytes += {latin1, '\0'};
  }
  TaskSettings settings;
  settings.read(bytes);
  EXPECT_EQ(settings.target_schema, "é");
}

TEST(TaskSettingsFile, SetsWhatItNamesAndListsTheRest) {
  TaskSettings settings;
  EXPECT_THAT(settings.read(R"({"Logging":{"EnableLogging":true},
    "TargetMetadata":{"BatchApplyEnabled":"False","LimitedSizeLobMode":true,"LobMaxSize":32,"LobChunkSize":64},
    "FullLoadSettings":{"TargetTablePrepMode":"TRUNCATE_BEFORE_LOAD"},
    "ErrorBehavior":{"ApplyErrorInsertPolicy":"INSERT_RECORD"}})"),
              testing::ElementsAre("TargetMetadata.LobChunkSize", "Logging"));
  EXPECT_TRUE(settings.sql.transactional);
  EXPECT_EQ(settings.lob_limit, 32768);
  EXPECT_EQ(settings.sql.prepare, Prepare::truncate);
  EXPECT_EQ(settings.sql.errors.insert, OnError::repair);
  EXPECT_EQ(settings.sql.errors.update, OnError::stop);
  EXPECT_THROW(settings.read(R"({"rules":[1]})"), UsageError);
}

}  // namespace
}  // namespace trnkit
