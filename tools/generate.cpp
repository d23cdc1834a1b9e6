#include <filesystem>

#include <absl/strings/numbers.h>

#include "base/error.hpp"
#include "testdata/workloads.hpp"
#include "tools/commands.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct GenerateArguments {
  std::string folder;
  testdata::WorkloadOptions workload;
  std::string database;
  std::string compression = "none";
  std::string release = "2022";
  std::string versioning = "none";
  std::string clock_step = "0";
  double pace = -1;
  bool quiet_base = false;
  bool no_expected = false;
};

testdata::WorkloadOptions workload_of(const GenerateArguments& arguments) {
  using testdata::BackupCodec;
  testdata::WorkloadOptions options = arguments.workload;
  options.busy_base = !arguments.quiet_base;
  const double usual_pace = options.name == "shop" ? 30 : options.seconds_per_transaction;
  options.seconds_per_transaction = arguments.pace == -1 ? usual_pace : arguments.pace;
  if (!absl::SimpleAtod(arguments.clock_step, &options.clock_step)) {
    throw UsageError("--clock-step takes a number of seconds, not '{}'", arguments.clock_step);
  }
  testdata::ServerOptions& server = options.server;
  server.database = arguments.database.empty() ? options.name : arguments.database;
  server.codec = arguments.compression == "xpress" ? BackupCodec::xpress
                 : arguments.compression == "zstd" ? BackupCodec::zstd
                                                   : BackupCodec::none;
  server.release = server.codec == BackupCodec::zstd ? 2025 : std::stoi(arguments.release);
  server.row_versioning = arguments.versioning == "snapshot";
  server.accelerated_recovery = arguments.versioning == "adr";
  server.write_expected = !arguments.no_expected;
  return options;
}

int run_generate(const GenerateArguments& arguments) {
  std::error_code missing;
  if (!std::filesystem::is_empty(arguments.folder, missing) && !missing) {
    throw UsageError("{} is not empty; name a new or empty folder", arguments.folder);
  }
  const testdata::Generated made = testdata::generate(arguments.folder, workload_of(arguments));
  const std::string files = made.data_files.empty()
                                ? fmt::format("{} backups", made.bases.size() + made.logs.size())
                                : fmt::format("{} database files", made.data_files.size());
  console().say(
      "", fmt::format("Wrote {} with {} changes to {}", files, made.changes, arguments.folder));
  return 0;
}

void add_server_options(Command& command, GenerateArguments& arguments) {
  testdata::ServerOptions& server = arguments.workload.server;
  command.option("--database", "NAME", arguments.database,
                 "The database's name (default: the workload's)");
  command.choice("--release", arguments.release, {"2016", "2019", "2022", "2025"},
                 "The SQL Server to imitate");
  command.choice("--versioning", arguments.versioning, {"none", "snapshot", "adr"},
                 "Row versions, as for snapshot isolation or accelerated database recovery");
  command.option("--data-files", "N", server.data_files, "How many data files the database has");
  command.option("--log-files", "N", server.log_files, "How many log files it has");
  command.option("--timezone", "ZONE", server.zone,
                 "The server's zone, such as Europe/Berlin (default: UTC)");
  command.option("--start", "TIME", server.start,
                 "When it all begins (default: 2026-03-14T09:00:00Z)");
  command.option("--pace", "SECONDS", arguments.pace,
                 "The time between transactions (default: 0.01; shop: 30)");
  command.option("--clock-step", "SECONDS", arguments.clock_step,
                 "Set the clock forward or back halfway through");
}

}  // namespace

void add_generate_command(Command& program) {
  const auto arguments = std::make_shared<GenerateArguments>();
  testdata::WorkloadOptions& options = arguments->workload;
  Command command = program.subcommand("generate", "Write a synthetic database as native backups",
                                       "trnkit generate sample --workload shop");
  std::vector<std::string> names;
  std::string help = "What the database does (default: shop)";
  for (const testdata::WorkloadSummary& workload : testdata::workloads()) {
    names.push_back(workload.name);
    help += fmt::format("\n{}: {}", workload.name, workload.description);
  }
  command.option("DIR", "", arguments->folder, "A new or empty folder");
  command.choice("--workload", options.name, names, help);
  command.option("--changes", "N", options.changes, "Row changes after the base");
  command.option("--rows", "N", options.rows, "Rows in the base");
  command.option("--seed", "N", options.server.seed,
                 "The same seed gives the same files (default: 1)");
  command.option("--without", "FEATURE", options.without,
                 "Leave a feature out of the random workload");
  command.option("--log-backups", "N", options.log_backups,
                 "How many log backups to take (default: 4)");
  command.option("--stripes", "N", options.server.stripes, "Files for each backup (default: 1)");
  command.choice("--compression", arguments->compression, {"none", "xpress", "zstd"},
                 "How backups are compressed");
  command.flag("--quiet-base", arguments->quiet_base, "Run no transactions during full backups");
  command.flag("--later-bases", options.later_bases,
               "Also take a differential halfway and a full backup at the end");
  command.flag("--mdf", options.data_files, "Write an .mdf and its .ldf instead of backups");
  command.flag("--no-expected", arguments->no_expected,
               "Do not write the expected events to expected.jsonl");
  add_server_options(command, *arguments);
  command.action([arguments] { return run_generate(*arguments); });
}

}  // namespace trnkit
