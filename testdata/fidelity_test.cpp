// The generator's encoders against bytes that real servers wrote.
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>

#include "backupreader/xpress.hpp"
#include "base/shared_files.hpp"
#include "engine/source.hpp"
#include "logparse/records/log_reader.hpp"
#include "logparse/rows/test_support.hpp"
#include "testdata/backup/media.hpp"
#include "testdata/storage/layout.hpp"
#include "testdata/storage/log_writer.hpp"
#include "testdata/storage/working_page.hpp"
#include "testdata/workloads/script.hpp"

namespace trnkit::testdata {
namespace {

// Whether the generator can write a vector's value, and whether its bytes are the only right ones.
bool has_one_encoding(const std::string& type, const std::string& hex, const std::string& text) {
  if (type.starts_with("geo")) {
    return hex.substr(8, 2) == "01" && (std::stoi(hex.substr(10, 2), nullptr, 16) & 0x04) != 0;
  }
  if (type == "xml") {
    return !text.contains(':') && hex.starts_with("DFFF01");
  }
  return !type.contains(':') && type != "sql_variant" && type != "nvarchar" &&
         type != "rowversion" && !type.starts_with("sparse") && !type.starts_with("page");
}

TEST(Fidelity, ValuesEncodeToTheBytesThatServersWrote) {
  const auto vectors = shared_table("formats/type-vectors.tsv");
  if (vectors.empty()) {
    GTEST_SKIP() << kNoSharedFiles;
  }
  size_t compared = 0;
  for (const std::vector<std::string>& fields : vectors) {
    if (has_one_encoding(fields[0], fields[2], fields[3])) {
      const ColumnType type = parse_type(fields[0] == "vector" ? "vector(3)" : fields[0]);
      const Bytes plain = encode_plain(type, absl::StrReplaceAll(fields[3], {{" +", "+"}}));
      EXPECT_EQ(to_hex(fields[1] == "plain" ? plain : compress_value(type, plain)),
                to_hex(from_hex(fields[2])))
          << fields[0] << " " << fields[3];
      ++compared;
    }
  }
  EXPECT_GT(compared, 200U);
}

std::string record_in_hex(Layout::Form form, const std::vector<std::string>& types, Row row) {
  Layout layout(form);
  std::vector<StoredCell> cells;
  for (size_t i = 0; i < types.size(); ++i) {
    const ColumnType type = parse_type(types[i]);
    layout.add({.id = static_cast<i32>(i + 1), .type = type});
    pad_value(type, row[i]);
    cells.push_back({encode_plain(type, row[i].text), false});
  }
  return to_hex(layout.encode(cells));
}

TEST(Fidelity, RowsEncodeToRecordsThatServersWrote) {
  using enum Layout::Form;
  EXPECT_EQ(record_in_hex(plain, {"int", "bigint", "char(10)"}, {123, 66665555444, "Test Col 3"}),
            "10001a007b000000f4a593850f0000005465737420436f6c2033030000");
  EXPECT_EQ(record_in_hex(compressed, {"int", "varchar(50)", "char(2000)"},
                          {101, "This is row 1", "Row 1"}),
            "2103a216e5526f7720310101000d005468697320697320726f772031");
  EXPECT_EQ(record_in_hex(index, {"int"}, {1}), "1601000000010000");
}

// Rebuilds a record from its fixed part and its elements.
RecordDraft draft_like(const Record& real) {
  const size_t fixed = real[record::kFixedLength];
  RecordDraft draft(real.operation(), real.context(), fixed);
  for (size_t at = 0; at < fixed; ++at) {
    draft.set(Field<u8>{at}, real.bytes[at]);
  }
  const Operation operation = real.operation();
  if (operation <= Operation::modify_columns || operation == Operation::begin_xact ||
      operation == Operation::commit_xact || operation == Operation::lock_xact) {
    Elements elements = real.elements();
    draft.add({});
    for (size_t i = 0; i < elements.count(); ++i) {
      draft.add({elements.next()});
    }
  }
  return draft;
}

TEST(Fidelity, RealLogBlocksAreRebuiltWithTheirSizesAndSlots) {
  const auto folder = corpus_case("hospital-log");
  if (!folder) {
    GTEST_SKIP() << kNoSharedFiles;
  }
  Observer observer;
  Source source({.paths = {*folder}}, observer);
  const Log& log = source.log_pieces().at(0);
  LogReader reader(log, log.first, log.end, source.services().workers, observer);
  const ServerOptions options;
  const Clock clock(options);
  size_t blocks = 0;
  size_t records = 0;
  while (const std::optional<LogChunk> chunk = reader.next()) {
    for (const LogBlock& real : chunk->blocks) {
      LogWriter writer(options, "", clock);
      bool same_lengths = real.first_slot == 1;
      real.for_each_record([&](const Record& record) {
        const RecordDraft draft = draft_like(record);
        writer.append(draft);
        same_lengths &= draft.size() == round_up(record.bytes.size(), 8);
        if (record.operation() <= Operation::modify_columns &&
            record.operation() != Operation::format_page) {
          Bytes bytes(draft.size(), '\0');
          draft.write(writable(bytes));
          ASSERT_EQ(bytes.size(), round_up(record.bytes.size(), 8)) << to_string(record.lsn);
          Elements ours(bytes);
          Elements theirs = record.elements();
          for (size_t i = 0; i < theirs.count(); ++i) {
            ASSERT_EQ(ours.next(), theirs.next()) << to_string(record.lsn);
          }
          ++records;
        }
      });
      writer.flush();
      const MutableBytes ours =
          writer.vlfs()[0].content->bytes().subspan(kPageSize, writer.bytes_written());
      if (same_lengths && !ours.empty()) {
        log_block::remove_stamps(ours);
        EXPECT_EQ(ByteView(ours)[log_block::kSize], real.bytes[log_block::kSize]);
        const size_t slots = size_t{2} * real.bytes[log_block::kRecordCount];
        EXPECT_EQ(ByteView(ours).sub(ByteView(ours)[log_block::kUsedLength] - slots, slots),
                  real.bytes.from(real.bytes.size() - slots));
        ++blocks;
      }
    }
  }
  EXPECT_GT(blocks, 50U);
  EXPECT_GT(records, 500U);
}

TEST(Fidelity, XpressChunksDecodeToWhatWasCompressed) {
  Dice dice(1);
  for (const Bytes& input :
       {Bytes(kMediaUnit, '\0'), dice.bytes(512), random_words(dice, 70'000).substr(0, kMediaUnit),
        dice.bytes(9000) + Bytes(300, 'a') + dice.bytes(20) + Bytes(30'000, 'b')}) {
    Bytes output(input.size(), '\0');
    decode_xpress(compress_xpress(input), writable(output));
    EXPECT_TRUE(output == input);
  }
}

}  // namespace
}  // namespace trnkit::testdata
