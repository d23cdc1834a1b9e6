#include <algorithm>
#include <map>

#include "tools/console.hpp"
#include "tools/info_report.hpp"

namespace trnkit {
namespace {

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

}  // namespace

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

}  // namespace trnkit
