#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/str_join.h>

#include "backupreader/timeline.hpp"
#include "base/json.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct History {
  Line line;
  Timeline timeline;

  const Branch& tip() const { return *line.back(); }
};

std::string_view compression_name(Compression compression) {
  constexpr std::array<std::string_view, 3> kNames{"none", "xpress", "zstd"};
  return kNames[static_cast<size_t>(compression)];
}

std::string_view database_file_type(const DatabaseFile& file) {
  return file.is_log ? "log file" : "data file";
}

u64 stored_bytes_of(const BackupSet& set) {
  u64 bytes = 0;
  for (const StripePtr& stripe : set.stripes) {
    bytes += stripe ? stripe->stored_bytes : 0;
  }
  return bytes;
}

// "2026-03-14T09:26:53-05:00": headers have no fractions of a second.
std::string started_text(const SetHeader& header) {
  constexpr size_t kSecondsEnd = 19;
  return to_string(header.started).erase(kSecondsEnd, 4);
}

bool has_flag(const SetHeader& header, u32 flag) { return (header.flags & flag) != 0; }

std::string json_strings(const std::vector<std::string>& texts) {
  return absl::StrJoin(
      texts, ",", [](std::string* out, const std::string& text) { *out += json_string(text); });
}

std::string set_as_json(const BackupSet& set) {
  const SetHeader& h = set.header;
  return fmt::format(
      R"({{"type":"{}","database":{},"first_lsn":"{}","last_lsn":"{}","started":"{}","server":{},)"
      R"("version":"{}.{}.{}","recovery":"{}","copy_only":{},"checksums":{},"bulk_logged":{},)"
      R"("compression":"{}","bytes":{},"id":"{}","fork":"{}","position":{},"files":[{}],)"
      R"("copies":[{}],"stripes":{},"missing_stripes":[{}],"problem":{}}})",
      h.type_name(), json_string(h.database), h.first, h.end, started_text(h),
      json_string(h.server), h.major_version, h.minor_version, h.build, h.recovery_model(),
      has_flag(h, mtf::scin::kIsCopyOnly), has_flag(h, mtf::scin::kHasChecksums),
      has_flag(h, mtf::scin::kHasBulkLoggedData), compression_name(set.any_stripe().compression),
      stored_bytes_of(set), guid_text(h.id), guid_text(h.fork), h.position,
      json_strings(set.files()), json_strings(set.copies), set.stripes.size(),
      absl::StrJoin(set.missing_stripes(), ","),
      set.flaw ? json_string(set.flaw->message) : "null");
}

std::pair<Lsn, Lsn> lsns_of(const DatabaseFile& file) {
  return file.log.empty() ? std::pair(file.checkpoint, file.checkpoint)
                          : std::pair(file.log.front().first, file.log.back().end);
}

// Histories share their ancestors, so each list takes an item only once.
class JsonList {
 public:
  void add(const std::string& item) {
    if (seen_.insert(item).second) {
      text_ += (text_.empty() ? "\n  " : ",\n  ") + item;
    }
  }
  std::string text() const { return "[" + text_ + "]"; }

 private:
  std::set<std::string> seen_;
  std::string text_;
};

std::string report_as_json(const std::vector<History>& histories,
                           const std::vector<std::string>& problems) {
  JsonList sets;
  JsonList gaps;
  JsonList files;
  JsonList forks;
  for (const History& history : histories) {
    const std::string database = json_string(history.tip().name());
    for (const Branch* branch : history.line) {
      forks.add(fmt::format(
          R"({{"database":{},"family":"{}","id":"{}","parent":{},"from":"{}"}})",
          json_string(branch->name()), guid_text(branch->family), guid_text(branch->fork.id),
          branch->parent == Guid{} ? "null" : json_string(guid_text(branch->parent)),
          branch->fork.start));
      for (const DatabaseFilePtr& file : branch->files) {
        files.add(fmt::format(
            R"({{"type":"{}","database":{},"file":{},"first_lsn":"{}","last_lsn":"{}"}})",
            database_file_type(*file), json_string(branch->name()), json_string(file->file->path()),
            lsns_of(*file).first, lsns_of(*file).second));
      }
    }
    for (const BackupSetPtr& set : history.timeline.sets()) {
      sets.add(set_as_json(*set));
    }
    for (const Gap& gap : history.timeline.gaps()) {
      gaps.add(fmt::format(R"({{"from":"{}","to":"{}","database":{},"before":{},"after":{}}})",
                           gap.from, gap.to, database, json_string(gap.file_before),
                           json_string(gap.file_after)));
    }
  }
  return fmt::format(
      "{{\"sets\":{},\n\"gaps\":{},\n\"database_files\":{},\n\"forks\":{},\n\"problems\":[{}]}}\n",
      sets.text(), gaps.text(), files.text(), forks.text(), json_strings(problems));
}

std::string size_for_people(u64 bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGT";
  for (; size >= 1000 && unit[1] != '\0'; ++unit) {
    size /= 1024;
  }
  return fmt::format("{:.{}f} {}B", size, size < 10 ? 1 : 0, *unit);
}

std::string remarks_on(const BackupSet& set) {
  std::string text;
  const auto remark = [&](bool applies, std::string_view words) {
    if (applies) {
      text += (text.empty() ? " (" : ", ") + std::string(words);
    }
  };
  const SetHeader& header = set.header;
  remark(header.position > 1, fmt::format("set {}", header.position));
  remark(set.stripes.size() > 1, fmt::format("{} stripes", set.stripes.size()));
  remark(set.any_stripe().compression != Compression::none, "compressed");
  remark(has_flag(header, mtf::scin::kIsCopyOnly), "copy-only");
  remark(has_flag(header, mtf::scin::kHasBulkLoggedData), "bulk-logged");
  remark(header.is_log() && header.first == header.end, "empty");
  remark(!set.copies.empty(), "has a copy");
  remark(set.flaw.has_value(), "UNUSABLE");
  return text.empty() ? text : text + ")";
}

std::string timeline_for_people(const History& history) {
  std::multimap<Lsn, std::string> rows;  // by last LSN
  const auto add = [&](std::string_view time, std::string_view type, std::pair<Lsn, Lsn> lsns,
                       std::string_view size, std::string_view file) {
    rows.emplace(lsns.second, fmt::format("  {:<19}  {:<12}  {}  {}  {:>7}  {}\n", time, type,
                                          lsns.first, lsns.second, size, printable(file)));
  };
  for (const Gap& gap : history.timeline.gaps()) {
    add("", "GAP", {gap.from, gap.to}, "", "this log is missing");
  }
  for (const BackupSetPtr& set : history.timeline.sets()) {
    const SetHeader& header = set->header;
    std::string time = started_text(header).substr(0, 19);
    std::ranges::replace(time, 'T', ' ');
    add(time, header.type_name(), {header.first, header.end},
        set->flaw ? "" : size_for_people(stored_bytes_of(*set)), set->file() + remarks_on(*set));
  }
  for (const Branch* branch : history.line) {
    if (branch != history.line.front()) {
      add("", "restore", {branch->fork.start, branch->fork.start}, "",
          "starts fork " + guid_text(branch->fork.id));
    }
    for (const DatabaseFilePtr& file : branch->files) {
      add("", database_file_type(*file), lsns_of(*file), size_for_people(file->file->size()),
          file->file->path());
    }
  }
  std::string text = fmt::format("  {:<19}  {:<12}  {:<22}  {:<22}  {:>7}  File\n", "Started",
                                 "Type", "First LSN", "Last LSN", "Size");
  for (const auto& [lsn, row] : rows) {
    text += row;
  }
  return text;
}

std::string reach_for_people(const Timeline& timeline) {
  std::string text;
  for (const Run& run : timeline.runs()) {
    const auto base = std::ranges::find_if(timeline.bases(), [&](const BaseEntry& entry) {
      return !entry.flaw && run.reaches(entry.end);
    });
    if (base != timeline.bases().end() && base->end < run.log.end) {
      text += fmt::format("  Rows and changes from {} to {}.\n", base->end, run.log.end);
    } else if (base != timeline.bases().end()) {
      text += fmt::format("  Rows as of {}.\n", base->end);
    } else if (run.kept_first) {
      text += fmt::format("  Log without a base from {} to {}: records, transactions and times.\n",
                          run.log.first, run.log.end);
    }
  }
  return text;
}

std::string report_for_people(const std::vector<History>& histories) {
  std::string text;
  for (const History& history : histories) {
    text += (text.empty() ? "" : "\n") + printable(history.tip().name());
    if (!history.timeline.sets().empty()) {
      const SetHeader& last = history.timeline.sets().back()->header;
      text +=
          fmt::format(" on {}, SQL Server {}.{}.{}, {} recovery", printable(last.server),
                      last.major_version, last.minor_version, last.build, last.recovery_model());
    }
    text += fmt::format("\nFork {}\n\n{}\n{}", guid_text(history.tip().fork.id),
                        timeline_for_people(history), reach_for_people(history.timeline));
  }
  return text;
}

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
