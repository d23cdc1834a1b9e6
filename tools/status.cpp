#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/json.hpp"
#include "engine/metrics.hpp"
#include "lsn/point.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/output_options.hpp"
#include "tools/target_arguments.hpp"

namespace trnkit {
namespace {

struct StatusArguments {
  InputArguments input;
  TargetOptions target;
  bool json = false;
  bool metrics = false;
};

const char* stage_word(const TaskStatus& status, const TableState& table) {
  return std::ranges::contains(status.suspended, table.name) ? "suspended" : to_string(table.stage);
}

std::string status_as_json(const TaskStatus& status) {
  const auto table = [&](std::string* out, const TableState& state) {
    *out += fmt::format(R"({{"table":{},"state":"{}","loaded":{},"inserts":{},"updates":{},)"
                        R"("deletes":{},"ddl":{}}})",
                        json_string(state.name), stage_word(status, state), state.loaded,
                        state.inserts, state.updates, state.deletes, state.schema_changes);
  };
  const TaskPosition& position = status.position;
  const std::string lag =
      !status.lag ? ""
                  : fmt::format(R"("log_end":"{}","caught_up":{},"lag_seconds":{:.3f},)",
                                status.lag->log_end, status.lag->caught_up, status.lag->seconds);
  return fmt::format(
      R"({{"task":"{}","database":{},"position":"{}","checkpoint":"{}","commit_time":{},{})"
      R"("loaded":{},"rejected_rows":{},"tables":[{}]}}{})",
      status.task, json_string(status.database), position.resume_from,
      checkpoint_text(position.resume_from),
      position.commit_time.empty() ? "null" : json_string(position.commit_time), lag,
      status.loaded(), status.rejected_rows(), absl::StrJoin(status.tables, ",", table), '\n');
}

std::string status_as_report(const TaskStatus& status) {
  const TaskPosition& position = status.position;
  std::string text = fmt::format(
      "Task         {}, from {}\nPosition     {}{}\nCheckpoint   {}\nLast commit  {}\n",
      status.task, printable(status.database), position.resume_from,
      position.events_done ? ", inside a transaction" : "", checkpoint_text(position.resume_from),
      position.commit_time.empty() ? "none since the load" : printable(position.commit_time));
  if (status.lag) {
    text += status.lag->caught_up ? "Lag          none\n"
                                  : fmt::format("Lag          {:.1f} s; the log reaches {}\n",
                                                status.lag->seconds, status.lag->log_end);
  }
  std::vector<std::vector<std::string>> rows = {
      {"Table", "State", "Loaded", "Inserts", "Updates", "Deletes", "DDL"}};
  for (const TableState& table : status.tables) {
    rows.push_back({table.name, stage_word(status, table)});
    for (const u64 count :
         {table.loaded, table.inserts, table.updates, table.deletes, table.schema_changes}) {
      rows.back().push_back(std::to_string(count));
    }
  }
  return text + "\n" + aligned_columns(rows);
}

int run_status(const StatusArguments& arguments) {
  require_task_name(arguments.target.task);
  Workers workers(1);
  const std::unique_ptr<Target> target = open_target(arguments.target, {workers, console()});
  TaskStatus status = read_status(*target, arguments.target.task);
  if (!arguments.input.source.paths.empty()) {
    SourceOptions input = arguments.input.apply();
    input.follow = true;  // a file that is still being copied is no fault here
    Source source(input, console());
    TaskState(target->peek())
        .require_family(source.inventory().database(), !input.database.empty());
    status.lag = lag_behind(source, status.position.resume_from);
  }
  console().clear_progress();
  print(arguments.metrics ? metrics_text(status)
        : arguments.json  ? status_as_json(status)
                          : status_as_report(status));
  report_rejections(status);
  return 0;
}

}  // namespace

void add_status_command(Command& program) {
  Command command = program.subcommand(
      "status", "Show a target's position and counts; given the backups, its lag",
      "trnkit status backups/ --to sqlite:copy.db");
  const auto arguments = std::make_shared<StatusArguments>();
  arguments->input.declare(command);
  command.set_required("PATH", false);
  declare_target(command, arguments->target);
  declare_kafka_access(command, arguments->target.kafka);
  command.flag("--json", arguments->json, "Print JSON");
  command.flag("--prometheus", arguments->metrics, "Print Prometheus metrics");
  command.action([arguments] { return run_status(*arguments); });
}

}  // namespace trnkit
