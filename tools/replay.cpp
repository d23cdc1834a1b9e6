#include "engine/replay.hpp"

#include <cstdio>
#include <fstream>

#include <absl/strings/str_join.h>

#include "engine/metrics.hpp"
#include "lsn/point.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/follow_arguments.hpp"
#include "tools/output_options.hpp"
#include "tools/target_arguments.hpp"

namespace trnkit {
namespace {

constexpr int kStoppedDuringLoad = 130;

// A choice that is empty leaves what the task settings say, or the default.
struct ReplayArguments {
  InputArguments input;
  DecodeArguments decode = {.lob = ""};
  FollowArguments follow;
  StreamTargetArguments stream;
  ReplayOptions options;
  std::string mappings_file;
  std::string settings_file;
  std::string metrics_file;
  std::string apply;
  std::string prepare;
  std::string on_error;
  std::string on_drop;
  std::string on_truncate;
  std::string times;
  std::string nul;
  std::string long_values;
  std::string target_schema;
  std::optional<u64> batch_changes;
  std::optional<u64> load_connections;
  std::optional<u64> retry_seconds;
  std::optional<u64> timeout_seconds;
  bool no_load = false;
  bool dry_run = false;
};

std::string read_settings_file(const std::string& path) {
  constexpr size_t kLargest = size_t{16} << 20;
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargest + 1, '\0');
  if (!file.is_open() || file.read(text.data(), std::ssize(text)).bad()) {
    throw UsageError("cannot read it: {}", errno_text());
  }
  text.resize(file.gcount());
  if (text.empty() || text.size() > kLargest) {
    throw UsageError("it is empty, or larger than 16 MB");
  }
  return text;
}

// `read` gives the names of the settings that it passed over.
template <class Read>
void read_dms_file(const std::string& path, Read read) {
  if (path.empty()) {
    return;
  }
  try {
    const std::vector<std::string> ignored = read(read_settings_file(path));
    if (!ignored.empty()) {
      const std::set<std::string> names(ignored.begin(), ignored.end());
      console().warn(
          fmt::format("{}: these have no effect here: {}", path, absl::StrJoin(names, ", ")));
    }
  } catch (Error& error) {
    error.add_context(path);
    throw;
  }
}

template <class T>
void choose(T& target, const std::string& word, const std::map<std::string, T>& meanings) {
  if (!word.empty()) {
    target = meanings.at(word);
  }
}

void override_settings(TaskSettings& settings, const ReplayArguments& arguments) {
  SqlOptions& sql = settings.sql;
  choose(sql.transactional, arguments.apply, {{"batch", false}, {"transactional", true}});
  choose(sql.prepare, arguments.prepare,
         {{"drop", Prepare::drop}, {"truncate", Prepare::truncate}, {"keep", Prepare::keep}});
  ErrorPolicy& errors = sql.errors;
  for (OnError* policy :
       {&errors.insert, &errors.update, &errors.remove, &errors.value, &errors.too_long}) {
    choose(*policy, arguments.on_error,
           {{"stop", OnError::stop},
            {"log", OnError::log},
            {"suspend", OnError::suspend},
            {"repair", OnError::repair}});
  }
  const std::map<std::string, OnDdl> ddl = {
      {"apply", OnDdl::apply}, {"hold", OnDdl::hold}, {"stop", OnDdl::stop}};
  choose(settings.on_drop, arguments.on_drop, ddl);
  choose(settings.on_truncate, arguments.on_truncate, ddl);
  sql.values.round_times = arguments.times == "round";
  sql.values.cut_long = arguments.long_values == "cut";
  if (!arguments.nul.empty()) {
    choose(sql.values.replacements[{'\0'}], arguments.nul,
           {{"space", " "}, {"remove", ""}, {"symbol", "\u2400"}});
  }
  sql.batch_changes = std::max<u64>(1, arguments.batch_changes.value_or(sql.batch_changes));
  sql.load_connections =
      std::min<u64>(64, arguments.load_connections.value_or(sql.load_connections));
  if (arguments.retry_seconds) {
    settings.retry_seconds = static_cast<double>(*arguments.retry_seconds);
  }
  sql.timeout_seconds =
      std::clamp<u64>(arguments.timeout_seconds.value_or(sql.timeout_seconds), 1, 1'000'000);
  if (!arguments.target_schema.empty()) {
    settings.target_schema = arguments.target_schema;
  }
  if (!arguments.decode.lob.empty()) {
    settings.lob_limit = arguments.decode.options().lob_limit;
  } else if (settings.lob_limit) {
    console().warn(fmt::format("the task settings {}; --lob full keeps them whole",
                               *settings.lob_limit == 0 ? "leave out large columns"
                                                        : fmt::format("cut large values at {} KB",
                                                                      *settings.lob_limit >> 10)));
  }
}

// Whole or not at all, as the collectors that read such files need it.
void write_metrics(const std::string& path, const TaskStatus& status) {
  const std::string draft = path + ".tmp";
  std::ofstream file(draft);
  file << metrics_text(status);
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
    throw Error("cannot write {}: {}", path, errno_text());
  }
}

ReplayOptions replay_options(const ReplayArguments& arguments) {
  ReplayOptions options = arguments.options;
  arguments.stream.apply(options.target);
  read_dms_file(arguments.mappings_file, [&](std::string text) {
    options.mappings = std::move(text);
    return MappingRules::parse(options.mappings).ignored;
  });
  read_dms_file(arguments.settings_file,
                [&](const std::string& text) { return options.settings.read(text); });
  override_settings(options.settings, arguments);
  DecodeArguments selection = arguments.decode;
  selection.lob = "full";
  options.decode = selection.options();
  options.load = !arguments.no_load;
  options.follow = arguments.follow.apply();
  options.database_was_named = !arguments.input.source.database.empty();
  if (!arguments.metrics_file.empty()) {
    refuse_to_replace_input("--metrics", arguments.metrics_file);
    options.report = [path = arguments.metrics_file](const TaskStatus& status) {
      write_metrics(path, status);
    };
  }
  return options;
}

int run_replay(const ReplayArguments& arguments) {
  const ReplayOptions options = replay_options(arguments);
  SourceOptions input = arguments.input.apply();
  input.follow = options.follow.enabled;
  Source source(std::move(input), console());
  if (arguments.dry_run) {
    print(plan_replay(source, options));
    return 0;
  }
  const TaskStatus status = replay(source, options);
  console().clear_progress();
  if (!status.loaded()) {
    console().say("", "stopped during the load; the same command goes on with it");
    return kStoppedDuringLoad;
  }
  u64 loaded = 0;
  u64 changes = 0;
  for (const TableState& table : status.tables) {
    loaded += table.loaded;
    changes += table.inserts + table.updates + table.deletes;
  }
  print(fmt::format("{} tables at {}: {} rows loaded and {} changes applied in all\n",
                    status.tables.size(), checkpoint_text(status.position.resume_from), loaded,
                    changes));
  return report_rejections(status);
}

void declare_load_options(Command& command, ReplayArguments& arguments) {
  ReplayOptions& options = arguments.options;
  command.choice("--prepare", arguments.prepare, {"drop", "truncate", "keep"},
                 "What to do with tables that hold rows (default: refuse them)");
  command.flag("--no-load", arguments.no_load, "Apply only the changes from --from on");
  command.option("--load-connections", "N", arguments.load_connections,
                 "Connections for the load (default: one a thread, up to 8)");
  command.flag("--add-tables", options.add_tables, "Load tables that the task did not have");
  command.flag("--forget-tables", options.forget_tables,
               "Leave behind the tables that are no longer selected");
  command.option("--reload", "SCHEMA.TABLE", options.reload,
                 "Load this table anew; repeats, and takes *");
  command.flag("--restart", options.restart, "Forget the position, and load every table anew");
  command.flag("--dry-run", arguments.dry_run,
               "Print the DDL, what to add at cut-over, and what is not carried over");
}

void declare_apply_options(Command& command, ReplayArguments& arguments) {
  command.choice("--apply", arguments.apply, {"batch", "transactional"},
                 "Net changes by key (default), or deliver each in order");
  command.option("--batch-changes", "N", arguments.batch_changes,
                 "Commit after so many changes, at a transaction's end");
  command.choice("--on-error", arguments.on_error, {"stop", "log", "suspend", "repair"},
                 "For a row that the target refuses (default: stop)");
  command.choice("--on-drop", arguments.on_drop, {"apply", "hold", "stop"},
                 "For a source's DROP TABLE (default: apply)");
  command.choice("--on-truncate", arguments.on_truncate, {"apply", "hold", "stop"},
                 "For a source's TRUNCATE (default: apply)");
  command.option("--retry", "SECONDS", arguments.retry_seconds,
                 "For how long to try a lost connection again (default: 300)");
  command.option("--timeout", "SECONDS", arguments.timeout_seconds,
                 "For how long a server may hang, or a lock be waited for (default: 30)");
  command.option("--metrics", "FILE", arguments.metrics_file,
                 "Keep Prometheus metrics in this file");
}

void declare_mapping_options(Command& command, ReplayArguments& arguments) {
  command.option("--table-mappings", "FILE", arguments.mappings_file, "AWS DMS table mappings");
  command.option("--task-settings", "FILE", arguments.settings_file,
                 "AWS DMS task settings; other options override them");
  command.option("--target-schema", "NAME", arguments.target_schema,
                 "Put all tables in this schema");
  declare_srid(command, arguments.options.srid);
  command.choice("--times", arguments.times, {"exact", "round"},
                 "Keep seventh digits and offsets in companion columns (default), or drop them");
  command.choice("--nul", arguments.nul, {"space", "remove", "symbol"},
                 "What becomes of U+0000 in text (default: kept, or an error in PostgreSQL)");
  command.choice("--long-values", arguments.long_values, {"stop", "cut"},
                 "For a value longer than a column that you made (default: stop)");
}

}  // namespace

void add_replay_command(Command& program) {
  Command command = program.subcommand(
      "replay", "Load a base into a target and apply the changes; run again, it resumes",
      "trnkit replay backups/ --to postgresql://app@db.example.com/shop --follow");
  const auto arguments = std::make_shared<ReplayArguments>();
  arguments->input.declare(command);
  declare_target(command, arguments->options.target);
  arguments->decode.declare(command);
  declare_from(command, arguments->options.window);
  declare_until(command, arguments->options.window);
  arguments->follow.declare(command);
  declare_state(command, arguments->input.source);
  declare_load_options(command, *arguments);
  declare_apply_options(command, *arguments);
  declare_mapping_options(command, *arguments);
  arguments->stream.declare(command, arguments->options.target);
  command.action([arguments] { return run_replay(*arguments); });
}

}  // namespace trnkit
