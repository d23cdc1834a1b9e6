#include <random>
#include <set>

#include <gmock/gmock.h>

#include "apply/mapping/plain_value.hpp"
#include "apply/mapping/rules.hpp"
#include "apply/mapping/task_settings.hpp"
#include "apply/sql/database.hpp"
#include "apply/sql/dry_run.hpp"
#include "apply/sql/pending.hpp"
#include "apply/sql/wire_forms.hpp"
#include "apply/targets/mysql/url.hpp"

namespace trnkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// Changes of a table (a int, b int), made by hand.
class NettingBench {
 public:
  using Pair = std::pair<i32, i32>;

  explicit NettingBench(std::vector<size_t> key) {
    table_.columns = {{.name = "a", .id = 1, .type = kInt, .nullable = false},
                      {.name = "b", .id = 2, .type = kInt, .nullable = false}};
    table_.key = std::move(key);
  }

  void change(u32 commit, std::optional<Pair> before, std::optional<Pair> after) {
    auto batch = std::make_shared<ChangeBatch>();
    batch->commits.push_back({.lsn = {1, commit, 1}});
    const Buffer images[] = {image(before), image(after)};
    batch->changes.push_back({.op = !before  ? Op::insert
                                    : !after ? Op::remove
                                             : Op::update,
                              .table = &table_,
                              .layout = &layout_,
                              .before = {.attached = images[0].view()},
                              .after = {.attached = images[1].view()}});
    pending_.add({batch, batch->changes});
  }

  // Applies the net changes as a target with a primary key would.
  void apply_to(std::multiset<Pair>& rows) {
    const auto find = [&](Pair row) {
      return std::ranges::find_if(rows, [&](Pair held) {
        return held.first == row.first && (table_.key.size() == 1 || held == row);
      });
    };
    for (const NetChanges& net : pending_.net(0, pending_.size())) {
      for (const u32 place : net.removes) {
        ASSERT_NE(find(row(place, 0)), rows.end());
        rows.erase(find(row(place, 0)));
      }
      for (const u32 place : net.updates) {
        ASSERT_NE(find(row(place, 1)), rows.end());
        rows.erase(find(row(place, 1)));
        rows.insert(row(place, 1));
      }
      for (const u32 place : net.inserts) {
        ASSERT_TRUE(table_.key.empty() || find(row(place, 1)) == rows.end());
        rows.insert(row(place, 1));
      }
    }
  }

 private:
  static constexpr ColumnType kInt = {SqlType::integer, 4};

  static Buffer image(std::optional<Pair> row) {
    Buffer bytes;
    for (size_t column = 0; row && column < 2; ++column) {
      const size_t opened = open_attachment(bytes, column);
      bytes.append_value(column == 0 ? row->first : row->second);
      close_attachment(bytes, opened, CellState::value);
    }
    return bytes;
  }

  Pair row(u32 place, size_t side) {
    const auto cells = decoder_.decode(layout_, pending_.image(pending_[place], side));
    return {cells[0].bytes.get<i32>(0), cells[1].bytes.get<i32>(0)};
  }

  Table table_;
  RowLayout layout_{{{kInt, 4, 1}, {kInt, 8, 2}}, 2, false};
  Pending pending_;
  RowDecoder decoder_;
};

// Each statement replaces some rows by others in any order, so keys collide on the way.
TEST(Netting, GivesTheFinalRowsWhateverCollidesOnTheWay) {
  using Pair = NettingBench::Pair;
  for (unsigned seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    const std::vector<size_t> key = std::vector<std::vector<size_t>>{{}, {0}, {0, 1}}[seed % 3];
    const auto draw = [&] {
      std::vector<Pair> rows;
      for (i32 a = -2; a < 3; ++a) {
        if (random() % 3 != 0) {
          rows.emplace_back(key.empty() ? a / 2 : a, random() % 2);
        }
      }
      std::shuffle(rows.begin(), rows.end(), random);
      return rows;
    };
    std::vector<Pair> rows = draw();
    std::multiset<Pair> target(rows.begin(), rows.end());
    NettingBench bench(key);
    for (u32 statement = 0; statement < 6; ++statement) {
      const std::vector<Pair> next = draw();
      for (size_t i = 0; i < std::max(rows.size(), next.size()); ++i) {
        bench.change(statement / 2, i < rows.size() ? std::optional(rows[i]) : std::nullopt,
                     i < next.size() ? std::optional(next[i]) : std::nullopt);
      }
      rows = next;
    }
    bench.apply_to(target);
    ASSERT_EQ(target, std::multiset<Pair>(rows.begin(), rows.end())) << "seed " << seed;
  }
}

// The expected bytes are what numeric_send gives.
TEST(WireForms, NumericsAreThoseOfPostgresql) {
  const auto sent = [](i128 units, u8 scale) {
    Buffer out;
    append_pg_numeric(out, {units, scale});
    return to_hex(out.view());
  };
  EXPECT_EQ(sent(0, 2), "0000000000000002");
  EXPECT_EQ(sent(-1234567, 2),
            "000300014000000200010929"
            "1a2c");
  EXPECT_EQ(sent(1, 5), "0001fffe0000000503e8");
  EXPECT_EQ(sent(100000000, 0), "00010002000000000001");
}

TEST(TargetUrls, AreDecodedAndNeverQuoted) {
  const MysqlUrl url("mysql://a%40b:p@ss@[::1]:3307/my%20db?socket=%2Fs");
  EXPECT_THAT(std::tie(url.user, *url.password, url.host, url.port, url.database),
              testing::FieldsAre("a@b", "p@ss", "::1", 3307, "my db"));
  for (const char* bad :
       {"mysql://u:secret@127.0.0.1:x/db", "postgresql://u:secret%zz@127.0.0.1:1/db",
        "postgresql://u:a@secret@127.0.0.1:1/db"}) {
    EXPECT_THAT([&] { sql_connector(bad)({bad}); },
                ThrowsMessage<UsageError>(testing::Not(HasSubstr("secret"))));
  }
}

TEST(DryRun, OnlyNumbersAndStringsArePlainDefaults) {
  EXPECT_EQ(plain_default("((-1.5))"), "-1.5");
  EXPECT_EQ(plain_default("(N'it''s')"), "it's");
  for (const char* other : {"(getdate())", "('a'+'b')", "((1)+(2))"}) {
    EXPECT_EQ(plain_default(other), std::nullopt) << other;
  }
}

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
