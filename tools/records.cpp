#include <algorithm>
#include <array>

#include "logparse/records/log_reader.hpp"
#include "logparse/rows/value.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct RecordsArguments {
  InputArguments input;
  Window window;
  bool stats = false;
  bool json = false;
};

struct RecordCounts {
  // Neighbouring records mostly share their operation. Counting them in different rows keeps each
  // increment from waiting for the one before.
  static constexpr size_t kRows = 4;

  void add(const LogChunk& chunk) {
    for (const LogBlock& block : chunk.blocks) {
      if (block.first_slot >= block.end_slot) {
        continue;
      }
      first = first.is_null() ? Lsn{block.vlf, block.number, block.first_slot} : first;
      last = {block.vlf, block.number, static_cast<u16>(block.end_slot - 1)};
      block.for_each_record([&](const Record& record) {
        ++rows[record.lsn.slot % kRows][static_cast<u8>(record.operation())];
      });
    }
  }

  // The operations that occur, the most frequent first.
  std::vector<std::pair<u64, std::string>> by_operation() const {
    std::vector<std::pair<u64, std::string>> counts;
    for (size_t code = 0; code < rows[0].size(); ++code) {
      u64 count = 0;
      for (const auto& row : rows) {
        count += row[code];
      }
      if (count != 0) {
        counts.emplace_back(count, operation_name(static_cast<Operation>(code)));
      }
    }
    std::ranges::sort(counts, std::greater());
    return counts;
  }

  std::array<std::array<u64, 256>, kRows> rows{};
  Lsn first;
  Lsn last;
};

void print_record_counts(const RecordCounts& counts, bool json) {
  const auto operations = counts.by_operation();
  u64 total = 0;
  for (const auto& [count, name] : operations) {
    total += count;
  }
  std::string list;
  for (const auto& [count, name] : operations) {
    const double share = 100.0 * static_cast<double>(count) / static_cast<double>(total);
    list += json ? fmt::format(R"({}"{}":{})", list.empty() ? "" : ",", name, count)
                 : fmt::format("  {:<28}{:>14}{:>7.1f}%\n", name, count, share);
  }
  if (json) {
    const auto lsn = [&](Lsn at) { return total == 0 ? "null" : fmt::format("\"{}\"", at); };
    print(fmt::format(R"({{"records":{},"first_lsn":{},"last_lsn":{},"operations":{{{}}}}}{})",
                      total, lsn(counts.first), lsn(counts.last), list, '\n'));
  } else if (total == 0) {
    print(std::string_view("0 records\n"));
  } else {
    print(fmt::format("{} records, {} to {}\n{}", total, counts.first, counts.last, list));
  }
}

// Room for the names of an operation and a context, and for all else on a record's line.
constexpr size_t kMostRecordLine = 512;
constexpr size_t kOperationWidth = 24;
constexpr size_t kContextWidth = 24;

char* write_words(char* out, std::string_view text, size_t width = 0) {
  out = std::ranges::copy(text, out).out;
  return std::fill_n(out, width - std::min(width, text.size()), ' ');
}

char* write_record_json(char* out, const Record& record) {
  out = write_text(write_words(out, R"({"lsn":")"), record.lsn);
  out = write_words(write_words(out, R"(","operation":")"), operation_name(record.operation()));
  out = write_words(write_words(out, R"(","context":")"), context_name(record.context()));
  out = write_text(write_words(out, R"(","transaction":")"), record.transaction());
  out = write_integer(write_words(out, R"(","length":)"), static_cast<i64>(record.bytes.size()));
  if (changes_page(record.operation()) && record.bytes.size() >= record::kPageHeaderSize) {
    out = write_integer(write_words(out, R"(,"page":")"), record.page().file);
    out = write_integer(write_words(out, ":"), record.page().page);
    out = write_integer(write_words(out, R"(","slot":)"), record.slot());
  }
  return write_words(out, "}\n");
}

char* write_record_line(char* out, const Record& record) {
  out = write_words(write_text(out, record.lsn), "  ");
  out = write_words(write_text(out, record.transaction()), "  ");
  out = write_words(out, operation_name(record.operation()), kOperationWidth);
  out = write_words(out, " ");
  if (changes_page(record.operation()) && record.bytes.size() >= record::kPageHeaderSize) {
    out = write_words(out, context_name(record.context()), kContextWidth);
    out = write_integer(write_words(out, " "), record.page().file);
    out = write_integer(write_words(out, ":"), record.page().page);
    out = write_integer(write_words(out, ":"), record.slot());
  } else {
    out = write_words(out, context_name(record.context()));
  }
  return write_words(out, "\n");
}

void list_records(LogReader& reader, Workers& workers, bool json) {
  if (!json) {
    print(fmt::format("{:<24}{:<15}{:<{}} {:<{}} FILE:PAGE:SLOT\n", "LSN", "TRANSACTION",
                      "OPERATION", kOperationWidth, "CONTEXT", kContextWidth));
  }
  const auto write_record = json ? write_record_json : write_record_line;
  const auto describe = [&](const LogChunk& chunk) {
    Buffer text(2 * chunk.bytes.size());
    chunk.for_each_record([&](const Record& record, const LogBlock&) {
      text.advance_to(write_record(text.room(kMostRecordLine), record));
    });
    return text;
  };
  run_ordered(
      workers, [&] { return reader.next(); }, describe, [](const Buffer& text) { print(text); });
}

int run_records(const RecordsArguments& arguments) {
  Source source(arguments.input.apply(), console());
  const CommitRange range = source.resolve(arguments.window);
  const Log log = source.inventory().all_log(range.from, range.end);
  Workers& workers = source.services().workers;
  LogReader reader(log, range.from.value_or(Lsn{}), range.end.value_or(Lsn::max()), workers,
                   console());
  if (!arguments.stats) {
    list_records(reader, workers, arguments.json);
    return 0;
  }
  RecordCounts counts;
  while (const std::optional<LogChunk> chunk = reader.next()) {
    counts.add(*chunk);
  }
  print_record_counts(counts, arguments.json);
  return 0;
}

}  // namespace

void add_records_command(Command& program) {
  Command command =
      program.subcommand("records", "List or count log records", "trnkit records --stats backups/");
  const auto arguments = std::make_shared<RecordsArguments>();
  arguments->input.declare(command);
  declare_from(command, arguments->window);
  declare_until(command, arguments->window);
  command.flag("--stats", arguments->stats, "Verify every block and count the records instead");
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_records(*arguments); });
}

}  // namespace trnkit
