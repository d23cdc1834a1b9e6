#include <algorithm>
#include <set>

#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/info_report.hpp"

namespace trnkit {
namespace {

std::vector<std::string> problems_in(const std::vector<History>& histories,
                                     const Lineage& lineage) {
  std::vector<std::string> problems;
  std::set<std::string> seen;
  const auto add = [&](const std::string& problem) {
    if (seen.insert(problem).second) {
      problems.push_back(problem);
    }
  };
  for (const History& history : histories) {
    for (const BackupSetPtr& set : history.timeline.sets()) {
      if (set->flaw) {
        add(set->flaw->message);
      }
    }
    if (history.timeline.conflict()) {
      add(*history.timeline.conflict());
    }
    for (const Gap& gap : history.timeline.gaps()) {
      add(describe(gap));
    }
  }
  for (const Flaw& flaw : lineage.unreadable()) {
    add(flaw.message);
  }
  if (histories.empty() && problems.empty()) {
    add("the input holds no SQL Server backup, data file or log file");
  }
  return problems;
}

int run_info(const SourceOptions& options, bool json) {
  Survey survey(options.paths, false, console());
  survey.scan();
  const Lineage lineage(survey.findings());
  std::vector<History> histories;
  for (const Line& line : lineage.lines(options.database, options.fork)) {
    histories.push_back({line, Timeline(line)});
  }
  std::ranges::stable_sort(histories, {}, [](const History& one) { return one.tip().name(); });
  const std::vector<std::string> problems = problems_in(histories, lineage);
  console().clear_progress();
  print(json ? report_as_json(histories, problems) : report_for_people(histories));
  for (const std::string& problem : problems) {
    console().say("error: ", problem);
  }
  return problems.empty() ? 0 : InputError("").exit_status();
}

}  // namespace

void add_info_command(Command& program) {
  struct Arguments {
    InputArguments input;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand(
      "info", "List backup sets, chains, gaps, forks and missing stripes", "trnkit info backups/");
  arguments->input.declare(command);
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_info(arguments->input.apply(), arguments->json); });
}

}  // namespace trnkit
