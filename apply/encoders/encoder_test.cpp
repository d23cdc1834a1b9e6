#include "apply/encoders/encoder.hpp"

#include <filesystem>
#include <fstream>

#include <absl/strings/str_join.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "apply/encoders/output_file.hpp"
#include "logparse/rows/test_support.hpp"

namespace trnkit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Builds batches whose rows are all attachments, which need no record.
class Encoders : public testing::Test {
 protected:
  using Values = std::vector<std::optional<std::string>>;

  void define(const std::vector<std::pair<std::string, std::string>>& columns, bool keyed = true) {
    table_ = {ObjectId{7}, "sales", "Orders"};
    std::vector<StoredColumn> stored;
    for (const auto& [name, type] : columns) {
      table_.columns.push_back({name, static_cast<i32>(stored.size() + 1), type_named(type)});
      stored.push_back({type_named(type)});
    }
    table_.key.resize(keyed ? 1 : 0);
    layout_.emplace(stored, stored.size(), false);
  }

  RowImage image(const Values& values, CellState last = CellState::value) {
    Buffer& cells = rows_.emplace_back();
    for (size_t column = 0; column < values.size(); ++column) {
      const size_t opened = open_attachment(cells, column);
      cells.append(values[column].value_or(""));
      const CellState state = column + 1 == values.size() ? last : CellState::value;
      close_attachment(cells, opened, values[column] ? state : CellState::null);
    }
    return {{}, cells.view()};
  }

  Change& add(Op op, RowImage before, RowImage after) {
    return batch_.changes.emplace_back(Change{
        op, false, 0, 1, {0x2b, 0x1f0, ++slot_}, &table_, &*layout_, nullptr, before, after});
  }

  void add_key_change(int from, int to, const std::string& text) {
    add(Op::update, image({bytes_of_value(from), text}), image({bytes_of_value(to), text}));
  }

  static ChangeBatch new_batch() {
    // 2026-03-14T09:26:53.590-05:00
    const LogTime time{46093 * LogTime::kTicksPerDay + 34013 * 300 + 177};
    return {{{TransactionId{0x4d2}, {}, {0x2b, 0x1f8, 0x11}, {time, -300}}}};
  }

  std::string text_of(const char* format) {
    return std::string(make_event_encoder(format, options_)->encode(batch_).chars());
  }

  static std::vector<json> parsed(std::string_view text) {
    std::vector<json> lines;
    for (const auto line : absl::StrSplit(std::string(text), '\n', absl::SkipEmpty())) {
      lines.push_back(json::parse(line));
    }
    return lines;
  }

  // "d1 c2" for a delete of key 1 and a create of key 2.
  static std::string outline(std::string_view text) {
    return absl::StrJoin(parsed(text), " ", [](std::string* out, const json& event) {
      const json& row = event["after"].is_null() ? event["before"] : event["after"];
      *out += event["op"].get<std::string>() + row["Id"].dump();
    });
  }

  void add_the_sample_update() {
    define({{"Id", "int"}, {"Total", "decimal(9,2)"}, {"Day", "date"}});
    add(Op::update, image({bytes_of_value(501), from_hex("01e2040000"), from_hex("68490b")}),
        image({bytes_of_value(501), from_hex("0177050000"), from_hex("68490b")}));
  }

  Table table_;
  std::optional<RowLayout> layout_;
  std::deque<Buffer> rows_;
  ChangeBatch batch_ = new_batch();
  u16 slot_ = 1;
  EncoderOptions options_{.database = "Store", .server = "shop"};
};

TEST_F(Encoders, AnUpdateIsOneLineOfJson) {
  add_the_sample_update();
  EXPECT_EQ(
      text_of("json"),
      R"({"op":"update","schema":"sales","table":"Orders","commit_lsn":"0000002b:000001f8:0011",)"
      R"("lsn":"0000002b:000001f0:0002","seq":1,"transaction":"0000:000004d2",)"
      R"("commit_time":"2026-03-14T09:26:53.590-05:00",)"
      R"("before":{"Id":501,"Total":"12.50","Day":"2026-03-14"},)"
      R"("after":{"Id":501,"Total":"13.99","Day":"2026-03-14"}})"
      "\n");
}

TEST_F(Encoders, EveryCharacterSurvivesAtEveryPlaceInText) {
  define({{"a\"b", "nvarchar(max)"}, {"c", "varchar(99)"}});
  std::vector<std::string> expected;
  for (char16_t special = 0; special < 0x80; ++special) {
    for (const size_t length : {1, 7, 8, 9, 23}) {
      std::u16string text(length, 'x');
      text[special % length] = special;
      expected.emplace_back(text.begin(), text.end());
      add(Op::insert, {}, image({utf16_bytes(text), expected.back()}));
    }
  }
  add(Op::insert, {}, image({utf16_bytes(u"12345678Ā\u2022😀\uff22"), "12345678\x80\xe9"}));
  const std::vector<json> events = parsed(text_of("json"));
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_EQ(events[i]["after"], (json{{"a\"b", expected[i]}, {"c", expected[i]}}));
  }
  EXPECT_EQ(events.back()["after"], (json{{"a\"b", "12345678Ā•😀Ｂ"}, {"c", "12345678€é"}}));
}

TEST_F(Encoders, UncommonTypesHaveTheirStatedShapes) {
  define({{"v", "sql_variant"}, {"j", "json"}, {"e", "vector"}, {"b", "bit"}, {"n", "int"}});
  add(Op::insert, {},
      image({from_hex("380105000000"), "abc", from_hex("a9010100000000000000c03f"), "\1",
             std::nullopt}));
  EXPECT_THAT(text_of("json"), HasSubstr(R"({"v":{"type":"int","value":5},"j":{"undecoded":"json",)"
                                         R"("base64":"YWJj"},"e":[1.5],"b":true,"n":null})"));
}

TEST_F(Encoders, ColumnsThatAreNotWholeAreNamedAndNeverNull) {
  define({{"Id", "int"}, {"Text", "varchar(max)"}});
  add(Op::insert, {}, image({bytes_of_value(1), "ab"}, CellState::cut));
  add(Op::insert, {}, image({bytes_of_value(1), ""}, CellState::omitted));
  add(Op::remove, image({bytes_of_value(1)}), {});
  const std::string text = text_of("json");
  EXPECT_THAT(text, HasSubstr(R"("after":{"Id":1,"Text":"ab"},"cut":["Text"]})"));
  EXPECT_THAT(text, HasSubstr(R"("after":{"Id":1},"omitted":["Text"]})"));
  EXPECT_THAT(text, HasSubstr(R"("before":{"Id":1},"unavailable":["Text"]})"));
  EXPECT_EQ(parsed(text_of("debezium"))[2]["before"]["Text"], "__debezium_unavailable_value");
  EXPECT_THROW(make_row_encoder("csv", table_, {})->encode(batch_), InputError);
}

TEST_F(Encoders, ABadValueIsReportedWithItsTableAndColumn) {
  define({{"Id", "int"}, {"Day", "date"}});
  add(Op::insert, {}, image({bytes_of_value(1), from_hex("ffffff")}));
  EXPECT_THAT([&] { text_of("json"); },
              testing::ThrowsMessage<InputError>(
                  HasSubstr("sales.Orders at 0000002b:000001f0:0002: column \"Day\"")));
}

TEST_F(Encoders, DdlEventsListColumnChanges) {
  define({{"Id", "int"}, {"Gone", "int"}, {"Old", "varchar(5)"}});
  const Table before = table_;
  table_.columns = {
      before.columns[0], {"New", 3, type_named("varchar(9)")}, {"Added", 4, type_named("int")}};
  table_.columns[2].stored_default = bytes_of_value(42);
  const SchemaChange ddl{&before, &table_};
  add(Op::ddl, {}, {}).ddl = &ddl;
  const json event = parsed(text_of("json"))[0]["ddl"];
  EXPECT_EQ(event["action"], "alter");
  EXPECT_EQ(event["columns"], R"json([{"action":"drop","name":"Gone","type":"int"},
      {"action":"rename","name":"New","type":"varchar(9)","previous_name":"Old"},
      {"action":"alter","name":"New","type":"varchar(9)","previous_type":"varchar(5)"},
      {"action":"add","name":"Added","type":"int","default":42}])json"_json);
  EXPECT_EQ(event["definition"]["columns"][2]["dms_type"], "INT4");
  const json control = parsed(text_of("dms"))[0];
  EXPECT_EQ(control["metadata"]["operation"], "change-columns");
  EXPECT_EQ(control["control"]["table-def"]["columns"]["New"]["length"], 9);
}

TEST_F(Encoders, DebeziumEnvelopeHasItsEncodingsAndUtcTimes) {
  add_the_sample_update();
  const json event = parsed(text_of("debezium"))[0];
  EXPECT_EQ(event["before"], R"({"Id":501,"Total":"BOI=","Day":20526})"_json);
  EXPECT_EQ(event["after"]["Total"], "BXc=");
  EXPECT_EQ(event["source"],
            R"({"version":"trnkit","connector":"sqlserver","name":"shop","db":"Store",
      "ts_ms":1773498413590,"ts_us":1773498413590000,"ts_ns":1773498413590000000,"snapshot":"false",
      "sequence":null,"schema":"sales","table":"Orders","change_lsn":"0000002b:000001f0:0002",
      "commit_lsn":"0000002b:000001f8:0011","event_serial_no":2})"_json);
  EXPECT_EQ(parsed(make_row_encoder("debezium", table_, options_)->encode(batch_).chars()).size(),
            1U);
}

TEST_F(Encoders, DebeziumDecimalsAreShortestTwosComplement) {
  define({{"Id", "smallmoney"}});
  for (const int units : {0, 127, 128, -128, -129}) {
    add(Op::insert, {}, image({bytes_of_value(units)}));
  }
  EXPECT_EQ(outline(text_of("debezium")), R"(c"AA==" c"fw==" c"AIA=" c"gA==" c"/38=")");
}

TEST_F(Encoders, DebeziumRefusesTimesBeyondItsNanoseconds) {
  define({{"Id", "datetime2(7)"}});
  add(Op::insert, {}, image({from_hex("ffbf692ac9dab937")}));
  EXPECT_THROW(text_of("debezium"), InputError);
  options_.time_precision = "isostring";
  EXPECT_EQ(outline(text_of("debezium")), R"(c"9999-12-31T23:59:59.9999999Z")");
}

TEST_F(Encoders, AKeyChangeIsDeleteTombstoneAndCreate) {
  define({{"Id", "int"}, {"Text", "varchar(9)"}});
  add_key_change(1, 2, "a");
  options_.with_keys = options_.connect_schemas = true;
  const std::vector<json> messages = parsed(text_of("debezium"));
  ASSERT_EQ(messages.size(), 3U);
  EXPECT_EQ(messages[0]["topic"], "shop.Store.sales.Orders");
  EXPECT_EQ(messages[0]["key"]["schema"]["name"], "shop.Store.sales.Orders.Key");
  EXPECT_EQ(messages[0]["value"]["payload"]["op"], "d");
  EXPECT_EQ(messages[0]["headers"]["__debezium.newkey"]["payload"], R"({"Id":2})"_json);
  EXPECT_EQ(messages[1]["key"]["payload"], R"({"Id":1})"_json);
  EXPECT_TRUE(messages[1]["value"].is_null());
  EXPECT_EQ(messages[2]["headers"]["__debezium.oldkey"]["payload"], R"({"Id":1})"_json);
}

TEST_F(Encoders, ShiftedKeysAreAllRemovedBeforeAnyIsPut) {
  define({{"Id", "int"}, {"Text", "varchar(9)"}});
  add_key_change(1, 2, "a");
  add_key_change(2, 3, "b");
  add_key_change(7, 8, "twice");
  add_key_change(8, 9, "twice");
  add(Op::insert, {}, image({bytes_of_value(5), "apart"}));
  EXPECT_EQ(outline(text_of("debezium")), "c5 d1 d2 d7 c2 c3 c9");
  add(Op::remove, image({bytes_of_value(3), "b"}), {});
  EXPECT_EQ(outline(text_of("debezium")), "c5 d1 d2 d7 c2 c3 c9 d3");
  EXPECT_EQ(parsed(text_of("debezium")).back()["source"]["event_serial_no"], 7);
}

TEST_F(Encoders, TransactionsAreCountedAcrossBatches) {
  define({{"Id", "int"}, {"Text", "varchar(9)"}});
  options_.transaction_metadata = true;
  const std::unique_ptr<Encoder> encoder = make_event_encoder("debezium", options_);
  std::string text;
  for (int key = 1; key <= 3; ++key) {
    add_key_change(key, key + 1, std::to_string(key));
    add(Op::insert, {}, image({bytes_of_value(10 + key), ""}));
    batch_.ends_at_commit = key == 3;
    text += encoder->schedule(std::exchange(batch_, new_batch()))().chars();
  }
  const std::vector<json> events = parsed(text);
  ASSERT_EQ(events.size(), 11U);
  EXPECT_EQ(events[0]["status"], "BEGIN");
  EXPECT_EQ(events[9]["transaction"]["total_order"], 9);
  EXPECT_EQ(events[10]["data_collections"],
            R"([{"data_collection":"Store.sales.Orders","event_count":9}])"_json);
}

TEST_F(Encoders, DmsMessagesHaveDataAndMetadata) {
  add_the_sample_update();
  const json message = parsed(text_of("dms"))[0];
  EXPECT_EQ(message["data"], R"({"Id":501,"Total":13.99,"Day":"2026-03-14"})"_json);
  EXPECT_EQ(message["metadata"], R"({"timestamp":"2026-03-14T14:26:53.590000Z","record-type":"data",
      "operation":"update","partition-key-type":"primary-key","schema-name":"sales","table-name":"Orders",
      "transaction-id":1234,"transaction-record-id":1,"commit-timestamp":"2026-03-14T14:26:53.590000Z",
      "stream-position":"0000002b:000001f8:0011/0000002b:000001f0:0002/0000000001"})"_json);
}

TEST_F(Encoders, DmsRecordsNameTheOneBeforeAcrossBatches) {
  const std::unique_ptr<Encoder> encoder = make_event_encoder("dms", options_);
  std::string ids;
  for (const u32 transaction : {7, 7, 8}) {
    batch_ = new_batch();
    batch_.commits[0].transaction = TransactionId{transaction};
    batch_.commits[0].lsn.block = transaction;
    add_the_sample_update();
    const json metadata = parsed(encoder->schedule(std::move(batch_))().chars())[0]["metadata"];
    ids += fmt::format("{}.{}<{}.{} ", metadata.value("transaction-id", 0),
                       metadata.value("transaction-record-id", 0),
                       metadata.value("prev-transaction-id", 0),
                       metadata.value("prev-transaction-record-id", 0));
  }
  EXPECT_EQ(ids, "7.1<0.0 7.2<7.1 8.1<7.2 ");
}

TEST_F(Encoders, AUniqueIndexWithoutNullsStandsInForAPrimaryKey) {
  define({{"Id", "int"}, {"Text", "varchar(20)"}}, false);
  table_.indexes.push_back({.name = "by_id", .parts = {{0}}, .unique = true});
  add_key_change(1, 2, "a");
  options_.with_keys = true;
  EXPECT_EQ(parsed(text_of("debezium"))[0]["key"], nullptr);
  table_.columns[0].nullable = false;
  const std::vector<json> messages = parsed(text_of("debezium"));
  ASSERT_EQ(messages.size(), 3);
  EXPECT_EQ(messages[1], R"({"topic":"shop.Store.sales.Orders","key":{"Id":1},"value":null})"_json);
  EXPECT_EQ(messages[2]["key"], R"({"Id":2})"_json);
}

TEST_F(Encoders, CsvForPeopleHasNoFormulasButKeepsNegativeNumbers) {
  define({{"=Id", "int"}, {"Text", "varchar(20)"}});
  for (const char* text : {"=1+1", " @x", "-5", "a\"b,\nc", ""}) {
    add(Op::insert, {}, image({bytes_of_value(-1), text}));
  }
  add(Op::insert, {}, image({std::nullopt, std::nullopt}));
  const std::unique_ptr<Encoder> encoder = make_row_encoder("csv", table_, {});
  EXPECT_EQ(encoder->prologue().chars(), "\xef\xbb\xbf\"'=Id\",\"Text\"\r\n");
  EXPECT_EQ(encoder->encode(batch_).chars(),
            "-1,\"'=1+1\"\r\n-1,\"' @x\"\r\n-1,\"'-5\"\r\n-1,\"a\"\"b,\nc\"\r\n-1,\"\"\r\n,\r\n");
}

TEST(OutputFiles, AnOlderFileStaysUntilTheNewOneIsFinished) {
  const std::string path = testing::TempDir() + "trnkit-output-" + std::to_string(getpid());
  std::ofstream(path) << "old";
  Workers workers(1);
  OutputFile(path, workers).write(std::string("abandoned"));
  OutputFile file(path, workers);
  file.write(std::string("finished"));
  EXPECT_EQ(std::filesystem::file_size(path), 3U);
  file.finish();
  EXPECT_EQ(std::filesystem::file_size(path), 8U);
  std::filesystem::remove(path);
  EXPECT_THROW(OutputFile("/dev/full", workers).write(std::string("x")), Error);
}

}  // namespace
}  // namespace trnkit
