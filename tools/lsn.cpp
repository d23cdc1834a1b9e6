#include <cstdio>
#include <filesystem>
#include <iostream>

#include "base/json.hpp"
#include "engine/commit_finder.hpp"
#include "engine/start_point.hpp"
#include "lsn/spelling.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct LsnArguments {
  InputArguments input;
  std::string subject;  // the LSN, time or point; "-" for lines of standard input
  std::string relation = "le";
  std::string after_backup;
  std::string tool;
  bool json = false;
};

void refuse_swapped_arguments(const LsnArguments& arguments) {
  std::error_code ignored;
  const std::vector<std::string>& paths = arguments.input.source.paths;
  if (std::filesystem::exists(arguments.subject, ignored) && !paths.empty() &&
      !std::filesystem::exists(paths.back(), ignored)) {
    throw UsageError("cannot find {}; the time or LSN comes first, and then the backups",
                     paths.back());
  }
}

// Answers the subject or, for "-", each line of standard input. A line that has no answer gets
// one that says so, which keeps the output aligned with the input.
int answer_each(const LsnArguments& arguments,
                const std::function<std::string(std::string_view)>& answer) {
  if (arguments.subject != "-") {
    print(answer(unwrap_pasted(arguments.subject)));
    return 0;
  }
  int status = 0;
  std::string line;
  for (size_t number = 1; std::getline(std::cin, line); ++number) {
    if (unwrap_pasted(line).empty()) {
      continue;
    }
    if (line.contains('\0')) {
      throw UsageError("standard input is not UTF-8 text; it may have been saved as UTF-16");
    }
    std::string text;
    try {
      text = answer(unwrap_pasted(line));
    } catch (const Error& error) {
      console().say("error: ", fmt::format("line {}: {}", number, error.what()));
      status = std::max(status, error.exit_status());
      text = arguments.json ? fmt::format("{{\"error\":{}}}\n", json_string(error.what())) : "-\n";
    }
    print(text);
  }
  return status;
}

std::string restore_mark(Lsn lsn) { return "lsn:" + to_numeric(lsn); }

std::string spellings_of(Lsn lsn, bool json) {
  if (json) {
    return fmt::format(
        R"({{"hex":"{0}","numeric":"{1}","binary":"{2}","decimal":"{3}","restore":"{4}"}}{5})", lsn,
        to_numeric(lsn), to_binary(lsn), to_decimal_triple(lsn), restore_mark(lsn), '\n');
  }
  return fmt::format(
      "hex       {0}\nnumeric   {1}\nbinary    {2}\ndecimal   {3}\nfn_dblog  '0x{0}'\n"
      "restore   STOPATMARK = '{4}'\n          STOPBEFOREMARK = '{4}'\n",
      lsn, to_numeric(lsn), to_binary(lsn), to_decimal_triple(lsn), restore_mark(lsn));
}

std::string describe_commit(const FoundCommit& commit, bool json) {
  const std::string utc = to_utc_string(commit.time);
  if (json) {
    return fmt::format(R"({{"commit_lsn":"{}","commit_time":"{}","commit_time_utc":{}}}{})",
                       commit.lsn, to_string(commit.time), utc.empty() ? "null" : json_string(utc),
                       '\n');
  }
  return fmt::format("{}  {}  {}\n", commit.lsn, to_string(commit.time),
                     utc.empty() ? "(zone unknown; see --timezone)" : utc);
}

int run_lsn_convert(const LsnArguments& arguments) {
  return answer_each(arguments, [&](std::string_view text) {
    return spellings_of(parse_lsn(text), arguments.json);
  });
}

template <class Parse, class Find>
int answer_with_commits(const LsnArguments& arguments, Parse parse, Find find) {
  refuse_swapped_arguments(arguments);
  if (arguments.subject != "-") {
    parse(unwrap_pasted(arguments.subject));  // a typing error must not wait for the index
  }
  CommitFinder finder(arguments.input.apply(), console());
  return answer_each(arguments, [&](std::string_view text) {
    return describe_commit(find(finder.commits(), parse(text)), arguments.json);
  });
}

int run_lsn_at(const LsnArguments& arguments) {
  const std::string& name = arguments.relation;
  const Relation relation = name == "lt"   ? Relation::lt
                            : name == "le" ? Relation::le
                            : name == "ge" ? Relation::ge
                                           : Relation::gt;
  return answer_with_commits(
      arguments, parse_time,
      [&](CommitIndex& commits, const TypedTime& time) { return commits.at(time, relation); });
}

int run_lsn_time(const LsnArguments& arguments) {
  return answer_with_commits(arguments, parse_lsn, [](CommitIndex& commits, Lsn lsn) {
    return commits.at_or_before(lsn);
  });
}

std::string start_as_json(const StartPoint& point) {
  std::string open;
  for (const OpenTransaction& transaction : point.open) {
    open += fmt::format(R"({}{{"transaction":"{}","begin_lsn":"{}","begin_time":"{}","name":{}}})",
                        open.empty() ? "" : ",", transaction.id, transaction.begin_lsn,
                        to_string(transaction.begin_time), json_string(transaction.name));
  }
  return fmt::format(
      R"({{"start_lsn":"{}","cut_lsn":"{}","open_transactions":[{}],"repeated_transactions":{}}}{})",
      point.start, point.cut, open, point.repeated, '\n');
}

std::string start_as_report(const StartPoint& point) {
  std::string text = fmt::format("Start at  {}\nCut       {}\nOpen at the cut: {}\n", point.start,
                                 point.cut, point.open.size());
  for (const OpenTransaction& open : point.open) {
    const std::string utc = to_utc_string(open.begin_time);
    text += fmt::format("  {}  began {}  {}{}  {}\n", open.id, open.begin_lsn,
                        to_string(open.begin_time), utc.empty() ? "" : "  " + utc,
                        printable(open.name));
  }
  return text + fmt::format("Committed before the cut, and captured again: {}\n", point.repeated);
}

std::string start_for_tool(const StartPoint& point, const std::string& tool) {
  if (tool == "dms") {
    return fmt::format("{}\n", point.start);
  }
  if (tool == "debezium") {
    return fmt::format(R"({{"commit_lsn":"{}","change_lsn":"NULL","event_serial_no":0}}{})",
                       point.start, '\n');
  }
  // A copy that stopped at the start would lack what began before it and committed after it.
  return fmt::format("STOPBEFOREMARK = '{}'  -- the cut; capture then starts at {} ('{}')\n",
                     restore_mark(point.cut), point.start, restore_mark(point.start));
}

int run_lsn_start(LsnArguments arguments) {
  std::vector<std::string>& paths = arguments.input.source.paths;
  if (!arguments.after_backup.empty()) {
    // With no POINT, the first argument is a path too.
    if (!arguments.subject.empty()) {
      paths.push_back(arguments.subject);
    }
    paths.push_back(arguments.after_backup);
  } else if (paths.empty() || arguments.subject.empty()) {
    throw UsageError("give a POINT and the backups, or --after-backup FILE; see --help");
  }
  refuse_swapped_arguments(arguments);
  if (arguments.json && !arguments.tool.empty()) {
    throw UsageError("--for and --json exclude each other");
  }
  Source source(arguments.input.apply(), console());
  const Lsn cut = arguments.after_backup.empty()
                      ? *source.resolve({.from = arguments.subject}).from
                      : source.inventory().end_of_backup(arguments.after_backup);
  const StartPoint point = find_start_point(source, cut);
  if (arguments.tool.empty()) {
    print(arguments.json ? start_as_json(point) : start_as_report(point));
  } else {
    print(start_for_tool(point, arguments.tool));
  }
  return 0;
}

}  // namespace

void add_lsn_command(Command& program) {
  Command lsn = program.subcommand("lsn", "Convert LSNs, map them to times, find start points",
                                   "trnkit lsn at '2026-03-14 13:45' backups/");
  const auto arguments = std::make_shared<LsnArguments>();
  const auto declare = [&](Command& command, const char* subject, const char* help, auto run) {
    command.option(subject, subject, arguments->subject, help);
    command.flag("--json", arguments->json, "Print JSON");
    command.action([arguments, run] { return run(*arguments); });
  };

  Command convert = lsn.subcommand("convert", "Print every spelling of an LSN",
                                   "trnkit lsn convert 43000000050400017");
  declare(convert, "LSN", "In any spelling; - reads one from each line of input", run_lsn_convert);

  Command at = lsn.subcommand("at", "Find the commit at a time",
                              "trnkit lsn at '2026-03-14 13:45' backups/");
  declare(at, "TIME", "The server's clock, or with Z or an offset; - reads lines", run_lsn_at);
  arguments->input.declare(at);
  at.choice("--relation", arguments->relation, {"le", "lt", "ge", "gt"},
            "The last commit at or before, or before; the first at or after, or after");

  Command time = lsn.subcommand("time", "Find the last commit at or before an LSN",
                                "trnkit lsn time 0000002b:000001f8:0011 backups/");
  declare(time, "LSN", "In any spelling; - reads one from each line of input", run_lsn_time);
  arguments->input.declare(time);

  Command start = lsn.subcommand("start", "Find a start point for CDC that loses no transaction",
                                 "trnkit lsn start '2026-03-14 13:45' backups/ --for dms");
  declare(start, "POINT", "The cut: every commit from here on is wanted", run_lsn_start);
  arguments->input.declare(start);
  start.set_required("POINT", false);
  start.set_required("PATH", false);
  start.option("--after-backup", "FILE", arguments->after_backup,
               "Cut at the end of this backup, instead of at a POINT");
  start.choice("--for", arguments->tool, {"dms", "debezium", "restore"},
               "Print only what that tool takes");
}

}  // namespace trnkit
