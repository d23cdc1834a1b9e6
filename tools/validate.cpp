#include "engine/validate.hpp"

#include <absl/strings/str_join.h>

#include "base/json.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/follow_arguments.hpp"
#include "tools/target_arguments.hpp"

namespace trnkit {
namespace {

struct ValidateArguments {
  InputArguments input;
  ValidateOptions options;
  bool json = false;
};

const char* kind_word(const Difference& difference) {
  constexpr const char* kWords[] = {"missing", "extra", "different"};
  return kWords[static_cast<size_t>(difference.kind)];
}

std::string validation_as_json(const Validation& validation) {
  const auto text = [](std::string* out, const std::string& item) { *out += json_string(item); };
  const auto row = [&](std::string* out, const Difference& difference) {
    *out += fmt::format(R"({{"kind":"{}","key":{},"columns":[{}]}})", kind_word(difference),
                        json_string(difference.key), absl::StrJoin(difference.columns, ",", text));
  };
  const auto table = [&](std::string* out, const TableValidation& found) {
    *out +=
        fmt::format(R"({{"table":{},"source_rows":{},"target_rows":{},"missing":{},"extra":{},)"
                    R"("different":{},"rows":[{}]}})",
                    json_string(found.name), found.rows.source, found.rows.target, found.missing,
                    found.extra, found.different, absl::StrJoin(found.listed, ",", row));
  };
  return fmt::format(R"({{"position":"{}","differences":{},"tables":[{}]}}{})", validation.position,
                     validation.differences(), absl::StrJoin(validation.tables, ",", table), '\n');
}

std::string validation_as_report(const Validation& validation) {
  std::vector<std::vector<std::string>> rows = {
      {"Table", "Source", "Target", "Missing", "Extra", "Different"}};
  std::string details;
  for (const TableValidation& table : validation.tables) {
    std::vector<std::string>& row = rows.emplace_back(1, table.name);
    for (const u64 count :
         {table.rows.source, table.rows.target, table.missing, table.extra, table.different}) {
      row.push_back(std::to_string(count));
    }
    for (const Difference& difference : table.listed) {
      details += printable(fmt::format("{:<9}  {}  {}{}{}", kind_word(difference), table.name,
                                       difference.key, difference.columns.empty() ? "" : "  in ",
                                       absl::StrJoin(difference.columns, ", ")));
      details += '\n';
    }
    if (table.listed.size() < table.differences()) {
      details += fmt::format("and {} more in {}; see --list\n",
                             table.differences() - table.listed.size(), printable(table.name));
    }
  }
  return fmt::format("{}\n{}{} differences at {}\n", aligned_columns(rows), details,
                     validation.differences(), validation.position);
}

int run_validate(ValidateArguments& arguments) {
  Source source(arguments.input.apply(), console());
  arguments.options.database_was_named = !arguments.input.source.database.empty();
  const Validation validation = validate(source, arguments.options);
  console().clear_progress();
  print(arguments.json ? validation_as_json(validation) : validation_as_report(validation));
  return validation.differences() == 0 ? 0 : kTargetDiffers;
}

}  // namespace

void add_validate_command(Command& program) {
  Command command = program.subcommand(
      "validate", "Compare a target with the source, row for row, at the target's position",
      "trnkit validate backups/ --to sqlite:copy.db");
  const auto arguments = std::make_shared<ValidateArguments>();
  arguments->input.declare(command);
  declare_target(command, arguments->options.target);
  declare_state(command, arguments->input.source);
  declare_tables(command, arguments->options.tables);
  command.option("--list", "N", arguments->options.most_listed,
                 "How many rows to list for each table (default: 20)");
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_validate(*arguments); });
}

}  // namespace trnkit
