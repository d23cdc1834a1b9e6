#include <algorithm>

#include "apply/encoders/encoder.hpp"
#include "apply/encoders/json_text.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct TablesArguments {
  InputArguments input;
  std::vector<std::string> tables;
  Window window;
  bool json = false;
};

std::string remarks_on(const Table& table, size_t place) {
  const Column& column = table.columns[place];
  std::string remarks;
  const auto remark = [&](bool holds, std::string_view text) {
    if (holds) {
      remarks += fmt::format("{}{}", remarks.empty() ? "" : ", ", text);
    }
  };
  remark(std::ranges::contains(table.key, place), "key");
  remark(!column.nullable, "not null");
  remark(column.identity, "identity");
  remark(column.computed, "computed");
  remark(!column.alias.empty(), "declared as " + printable(column.alias));
  remark(column.masked, "masked, but read unmasked");
  remark(column.encrypted, "Always Encrypted: read as ciphertext");
  remark(neutral_type(column.type).kind == Neutral::opaque, "passed through as bytes");
  return remarks;
}

std::string table_text(const Table& table) {
  std::string text = printable(table.qualified_name()) + "\n";
  if (!table.unsupported.empty()) {
    text += fmt::format("  CANNOT BE DECODED: {}\n", printable(table.unsupported));
  }
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const NeutralType neutral = neutral_type(column.type);
    std::string line = fmt::format("  {:<28} {:<20} {:<18} {:<9} {}", printable(column.name),
                                   to_string(column.type), to_string(neutral), neutral.dms_name,
                                   remarks_on(table, i));
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  for (const Column& column : table.unstored) {
    text += fmt::format("  {:<28} {:<20} not stored, so left out of rows\n", printable(column.name),
                        to_string(column.type));
  }
  return text + "\n";
}

int run_tables(const TablesArguments& arguments) {
  Source source(arguments.input.apply(), console());
  DecodeOptions options;
  options.tables = arguments.tables.empty() ? std::vector<std::string>{"*"} : arguments.tables;
  options.schemas_only = true;
  const Snapshot snapshot = source.snapshot(source.resolve(arguments.window).end, options);
  if (arguments.json) {
    print(json_array(snapshot.tables(), [](const Table* table) { return table_json(*table); }) +
          "\n");
    return 0;
  }
  for (const Table* table : snapshot.tables()) {
    print(table_text(*table));
  }
  print(fmt::format("{} tables as of {}\n", snapshot.tables().size(), snapshot.cut()));
  return 0;
}

}  // namespace

void add_tables_command(Command& program) {
  Command command =
      program.subcommand("tables", "List tables, columns, keys, and what cannot be decoded",
                         "trnkit tables backups/ --table 'sales.*'");
  const auto arguments = std::make_shared<TablesArguments>();
  arguments->input.declare(command);
  declare_tables(command, arguments->tables);
  declare_until(command, arguments->window);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_tables(*arguments); });
}

}  // namespace trnkit
