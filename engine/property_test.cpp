// Seeded random databases, read back and compared with the generator's own account of them.
// TRNKIT_SEEDS=FIRST-LAST runs other seeds, and TRNKIT_WITHOUT=A,B leaves features out.
// With TRNKIT_KEEP=DIR, the files of a failed test are copied there.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <absl/strings/str_split.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "apply/encoders/encoder.hpp"
#include "base/error.hpp"
#include "engine/source.hpp"
#include "testdata/values/bytes.hpp"
#include "testdata/workloads.hpp"

namespace trnkit {
namespace {

using Event = nlohmann::json;
using Events = std::vector<Event>;
using RowsByTable = std::map<std::string, std::multiset<Event>>;

Events events_in(const std::string& lines) {
  Events events;
  std::istringstream in(lines);
  for (std::string line; std::getline(in, line);) {
    events.push_back(Event::parse(line));
  }
  return events;
}

std::string table_of_event(const Event& event) {
  return event["schema"].get<std::string>() + "." + event["table"].get<std::string>();
}

std::string abridged(const Event& value) { return value.dump().substr(0, 700); }

// Reduces an event to what the generator can know of it.
Event as_expected(Event event, const Event& expected) {
  event.erase("half_of_update");
  if (!expected.contains("lsn")) {
    event.erase("lsn");
    event.erase("seq");
  }
  if (event.contains("ddl")) {
    event["action"] = event["ddl"]["action"];
    event["columns"] = Event::array();
    for (const Event& column : event["ddl"]["definition"]["columns"]) {
      event["columns"].push_back(column["name"]);
    }
    event.erase("ddl");
  }
  return event;
}

// The rows of a bulk load or a switch come in no stated order.
void sort_bulk_events(Events& events) {
  for (auto first = events.begin(); first != events.end();) {
    const auto end = std::find_if(first + 1, events.end(), [&](const Event& event) {
      return first->contains("lsn") || event.contains("lsn") || event["op"] != (*first)["op"] ||
             event["op"] == "ddl";
    });
    std::sort(first, end);
    first = end;
  }
}

std::string outline(const Events& events) {
  std::string text;
  for (size_t i = 0; i < events.size() && i < 60; ++i) {
    text += " " + events[i]["op"].get<std::string>().substr(0, 2) +
            events[i].value("lsn", "??????").substr(6);
  }
  return fmt::format("{} events:{}", events.size(), text);
}

testing::AssertionResult same_events(const Events& expected, const Events& actual) {
  std::map<std::pair<std::string, std::string>, std::pair<Events, Events>> groups;
  for (const Event& event : expected) {
    groups[{event["commit_lsn"], table_of_event(event)}].first.push_back(event);
  }
  for (const Event& event : actual) {
    groups[{event["commit_lsn"], table_of_event(event)}].second.push_back(event);
  }
  for (auto& [key, group] : groups) {
    auto& [wanted, got] = group;
    const std::string where = fmt::format("commit {} of {}\n  wanted {}\n  got {}", key.first,
                                          key.second, outline(wanted), outline(got));
    if (wanted.size() != got.size()) {
      return testing::AssertionFailure() << where;
    }
    std::ranges::transform(got, wanted, got.begin(), as_expected);
    sort_bulk_events(wanted);
    sort_bulk_events(got);
    if (const auto [left, right] = std::ranges::mismatch(wanted, got); left != wanted.end()) {
      return testing::AssertionFailure() << where << "\n  event " << left - wanted.begin()
                                         << " differs: " << abridged(Event::diff(*left, *right))
                                         << "\n  from " << abridged(*left);
    }
  }
  const auto position = [](const Event& event) {
    return std::tie(event["commit_lsn"], event["lsn"], event["seq"]);
  };
  const auto fall = std::ranges::adjacent_find(actual, std::greater_equal(), position);
  if (fall != actual.end()) {
    return testing::AssertionFailure() << "positions do not rise after " << abridged(*fall);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_rows(const RowsByTable& wanted, const RowsByTable& got) {
  for (const auto& [one, other] : {std::tie(wanted, got), std::tie(got, wanted)}) {
    const char* verdict = &one == &wanted ? " is missing" : " should not be there";
    for (const auto& [table, rows] : one) {
      if (!other.contains(table)) {
        return testing::AssertionFailure() << table << verdict;
      }
      for (const Event& row : rows) {
        if (rows.count(row) > other.at(table).count(row)) {
          return testing::AssertionFailure()
                 << "a row of " << table << verdict << ": " << abridged(row);
        }
      }
    }
  }
  return testing::AssertionSuccess();
}

RowsByTable rows_at(const testdata::Cut& cut) {
  RowsByTable tables;
  for (const auto& [table, rows] : cut.rows) {
    std::multiset<Event>& parsed = tables[table];
    for (const std::string& row : rows) {
      parsed.insert(Event::parse(row));
    }
  }
  return tables;
}

// Knows no DDL on columns.
void fold_event(RowsByTable& tables, const Event& event) {
  const std::string name = table_of_event(event);
  const std::string action = event["op"] == "ddl" ? event["ddl"]["action"] : event["op"];
  if (action == "create" || action == "truncate") {
    tables[name].clear();
  } else if (action == "drop") {
    tables.erase(name);
  } else if (action == "rename") {
    const Event& ddl = event["ddl"];
    auto table = tables.extract(
        table_of_event({{"schema", ddl["previous_schema"]}, {"table", ddl["previous_table"]}}));
    tables[name] = std::move(table.mapped());
  }
  if (event.contains("before")) {
    const auto row = tables.at(name).find(event["before"]);
    ASSERT_NE(row, tables.at(name).end()) << "no such row: " << abridged(event);
    tables.at(name).erase(row);
  }
  if (event.contains("after")) {
    tables.at(name).insert(event["after"]);
  }
}

testdata::WorkloadOptions random_workload(u64 seed) {
  testdata::Dice dice(seed);
  testdata::WorkloadOptions options{
      .name = "random", .changes = 400, .rows = 60, .note_cuts = true};
  options.log_backups = 1 + dice.below(5);
  options.seconds_per_transaction = 90;
  if (const char* without = std::getenv("TRNKIT_WITHOUT")) {
    options.without = absl::StrSplit(without, ',');
  }
  options.busy_base = dice.percent(70);
  testdata::ServerOptions& server = options.server;
  server.seed = seed;
  server.zone = dice.percent(50) ? "America/New_York" : "Asia/Kolkata";
  server.start = "2026-11-01T04:30:00Z";  // shortly before New York's clocks go back
  server.stripes = dice.percent(30) ? 3 : 1;
  server.codec = dice.percent(70) ? testdata::BackupCodec::none
                                  : static_cast<testdata::BackupCodec>(1 + dice.below(2));
  server.data_files = dice.percent(30) ? 3 : 1;
  server.log_files = dice.percent(20) ? 2 : 1;
  server.vlf_size = 256 << 10;
  server.sector_size = dice.percent(25) ? 4096 : 512;
  server.extent_gap = dice.percent(15) ? 100 : 0;
  server.mixed_extents = dice.percent(30);
  server.row_versioning = dice.percent(20);
  server.accelerated_recovery = dice.percent(20);
  return options;
}

// A generated database, and ways to read it.
class Specimen {
 public:
  explicit Specimen(const testdata::WorkloadOptions& options)
      : made(testdata::generate(folder_.path(), options)), paths{folder_.path()} {
    expected = events_in((std::ostringstream() << std::ifstream(made.expected).rdbuf()).str());
  }

  ~Specimen() {
    const char* keep = std::getenv("TRNKIT_KEEP");
    if (keep != nullptr && (testing::Test::HasFailure() || std::uncaught_exceptions() != 0)) {
      std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
      std::ranges::replace(name, '/', '-');
      std::error_code ignored;
      std::filesystem::copy(folder_.path(), std::filesystem::path(keep) / name, ignored);
    }
  }

  std::string changes(CommitRange range = {}, std::vector<std::string> tables = {},
                      unsigned threads = 2) {
    Source source({.paths = paths, .threads = threads}, observer_);
    ChangeStream stream =
        source.changes(range, {.tables = std::move(tables), .assume_no_aborted_rows = true});
    std::string text;
    encode_all(
        *make_event_encoder("json", {}), source.services().workers, [&] { return stream.next(); },
        [&](ByteView bytes) { text += bytes.chars(); });
    return text;
  }

  RowsByTable rows(Lsn cut) {
    Source source({.paths = paths, .threads = 1}, observer_);
    Snapshot snapshot = source.snapshot(cut, {.assume_no_aborted_rows = true});
    RowsByTable tables;
    for (const Table* table : snapshot.tables()) {
      std::multiset<Event>& found = tables[table->qualified_name()];
      const auto scan = snapshot.scan(*table);
      const auto encoder = make_row_encoder("json", *table, {});
      for (size_t part = 0; part < scan->parts(); ++part) {
        const Events parsed = events_in(std::string(encoder->encode(scan->read(part)).chars()));
        found.insert(parsed.begin(), parsed.end());
      }
    }
    return tables;
  }

 private:
  testdata::TempFolder folder_;
  Observer observer_;

 public:
  testdata::Generated made;
  std::vector<std::string> paths;
  Events expected;
};

class RandomDatabase : public testing::TestWithParam<u64> {
 protected:
  void TearDown() override { set_memory_limit(kDefaultMemoryLimit); }

  testdata::WorkloadOptions options_ = random_workload(GetParam());
};

TEST_P(RandomDatabase, EventsAreTheExpectedOnes) {
  Specimen database(options_);
  ASSERT_GT(database.expected.size(), 20U);
  EXPECT_TRUE(same_events(database.expected, events_in(database.changes())));
}

TEST_P(RandomDatabase, RowsAreTheCommittedOnesAtEveryCut) {
  options_.later_bases = GetParam() % 2 == 0;
  Specimen database(options_);
  for (const testdata::Cut& cut : database.made.cuts) {
    ASSERT_TRUE(same_rows(rows_at(cut), database.rows(cut.lsn))) << "at " << to_string(cut.lsn);
  }
}

TEST_P(RandomDatabase, FoldedPagesGiveTheSameRows) {
  set_memory_limit(1);
  Specimen database(options_);
  for (const testdata::Cut& cut : database.made.cuts) {
    ASSERT_TRUE(same_rows(rows_at(cut), database.rows(cut.lsn))) << "at " << to_string(cut.lsn);
  }
}

TEST_P(RandomDatabase, BasePlusChangesEqualsRowsAtEveryCut) {
  options_.without.insert(options_.without.end(), {"add-column", "drop-column", "rename-column"});
  Specimen database(options_);
  const Events events = events_in(database.changes());
  RowsByTable folded = database.rows(database.made.cuts[0].lsn);
  auto next = events.begin();
  for (const testdata::Cut& cut : database.made.cuts) {
    for (; next != events.end() && (*next)["commit_lsn"] < Event(to_string(cut.lsn)); ++next) {
      ASSERT_NO_FATAL_FAILURE(fold_event(folded, *next));
    }
    ASSERT_TRUE(same_rows(database.rows(cut.lsn), folded)) << "at " << to_string(cut.lsn);
  }
}

TEST_P(RandomDatabase, SelectingATableEqualsFilteringTheWholeStream) {
  Specimen database(options_);
  const Events all = events_in(database.changes());
  std::map<std::string, Events> by_table;
  for (const Event& event : all) {
    by_table[table_of_event(event)].push_back(event);
  }
  for (const auto& [table, filtered] : by_table) {
    // The event of a rename goes to both names.
    Events selected = events_in(database.changes({}, {table}));
    std::erase_if(selected, [&name = table](const Event& event) {
      return table_of_event(event) != name && event["op"] == "ddl" &&
             event["ddl"]["action"] == "rename";
    });
    ASSERT_TRUE(selected == filtered) << table << ": " << abridged(Event::diff(filtered, selected));
  }
}

TEST_P(RandomDatabase, ThreadsAndMemoryNeverChangeTheOutput) {
  Specimen database(options_);
  const std::string alone = database.changes({}, {}, 1);
  EXPECT_TRUE(database.changes({}, {}, 2) == alone);
  EXPECT_TRUE(database.changes({}, {}, 8) == alone);
  set_memory_limit(1);  // which folds every page that can be
  EXPECT_TRUE(database.changes({}, {}, 2) == alone);
}

TEST_P(RandomDatabase, StreamsResumeAtAnyCut) {
  options_.later_bases = true;
  Specimen database(options_);
  for (size_t i = 1; i < database.made.cuts.size(); i += 3) {
    const Lsn from = database.made.cuts[i].lsn;
    std::erase_if(database.expected,
                  [&](const Event& event) { return event["commit_lsn"] < Event(to_string(from)); });
    ASSERT_TRUE(same_events(database.expected, events_in(database.changes({from}))))
        << "from " << to_string(from);
  }
}

TEST_P(RandomDatabase, DataFilesWithTheirWholeLogGiveTheHistory) {
  options_.data_files = true;
  Specimen database(options_);
  EXPECT_TRUE(
      same_events(database.expected, events_in(database.changes({database.made.cuts[0].lsn}))));
}

// Pages that were freed are in no later base. So no DDL here frees any, and a leaf that was emptied
// and then reused may stop the run.
TEST_P(RandomDatabase, ALaterBaseIsRewoundThroughTheLogBeforeIt) {
  options_.later_bases = true;
  options_.without.insert(options_.without.end(),
                          {"truncate", "drop", "rebuild", "online-rebuild", "redesign"});
  Specimen database(options_);
  database.paths = database.made.bases.back().paths;
  for (const testdata::BackupFiles& log : database.made.logs) {
    database.paths.append_range(log.paths);
  }
  try {
    EXPECT_TRUE(
        same_events(database.expected, events_in(database.changes({database.made.cuts[0].lsn}))));
  } catch (const InputError& error) {
    ASSERT_NE(std::string(error.what()).find("was reused before the base"), std::string::npos)
        << error.what();
    GTEST_SKIP() << error.what();
  }
}

auto property_seeds() {
  const char* range = std::getenv("TRNKIT_SEEDS");
  const std::pair<std::string, std::string> ends =
      absl::StrSplit(range != nullptr ? range : "1-6", '-');
  return testing::Range<u64>(std::stoull(ends.first), std::stoull(ends.second) + 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomDatabase, property_seeds(),
                         testing::PrintToStringParamName());

class NamedWorkload : public testing::TestWithParam<std::string> {};

TEST_P(NamedWorkload, DecodesToItsExpectedEvents) {
  const u64 rows =
      GetParam() == "inserts" || GetParam().starts_with("huge") ? GetParam() == "huge-value" : 200;
  Specimen database({.name = GetParam(), .changes = rows == 1 ? 3 : 400, .rows = rows});
  EXPECT_EQ(database.expected.empty(), GetParam() == "huge-rollback");
  EXPECT_TRUE(same_events(database.expected, events_in(database.changes())));
}

INSTANTIATE_TEST_SUITE_P(All, NamedWorkload,
                         testing::Values("shop", "orders", "inserts", "commits", "wide", "lob",
                                         "heap", "compressed", "uniform", "huge", "huge-rollback",
                                         "huge-value"));

TEST(FarPages, TablesSpreadOverSeveralGamIntervalsAreRead) {
  testdata::WorkloadOptions options{.name = "lob", .changes = 200, .rows = 100, .note_cuts = true};
  options.server.extent_gap = 3000;
  Specimen database(options);
  EXPECT_TRUE(same_events(database.expected, events_in(database.changes())));
  EXPECT_TRUE(
      same_rows(rows_at(database.made.cuts.back()), database.rows(database.made.cuts.back().lsn)));
}

}  // namespace
}  // namespace trnkit
