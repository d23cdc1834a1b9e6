#include <array>
#include <set>

#include <absl/strings/str_join.h>

#include "apply/encoders/json_text.hpp"
#include "base/json.hpp"
#include "tools/info_report.hpp"

namespace trnkit {
namespace {

std::string_view compression_name(Compression compression) {
  constexpr std::array<std::string_view, 3> kNames{"none", "xpress", "zstd"};
  return kNames[static_cast<size_t>(compression)];
}

std::string set_as_json(const BackupSet& set) {
  const SetHeader& h = set.header;
  return fmt::format(
      R"({{"type":"{}","database":{},"first_lsn":"{}","last_lsn":"{}","started":"{}","server":{},)"
      R"("version":"{}.{}.{}","recovery":"{}","copy_only":{},"checksums":{},"bulk_logged":{},)"
      R"("compression":"{}","bytes":{},"id":"{}","fork":"{}","position":{},"files":{},)"
      R"("copies":{},"stripes":{},"missing_stripes":[{}],"problem":{}}})",
      h.type_name(), json_string(h.database), h.first, h.end, started_text(h),
      json_string(h.server), h.major_version, h.minor_version, h.build, h.recovery_model(),
      has_flag(h, mtf::scin::kIsCopyOnly), has_flag(h, mtf::scin::kHasChecksums),
      has_flag(h, mtf::scin::kHasBulkLoggedData), compression_name(set.any_stripe().compression),
      stored_bytes_of(set), guid_text(h.id), guid_text(h.fork), h.position,
      json_array(set.files(), json_string), json_array(set.copies, json_string), set.stripes.size(),
      absl::StrJoin(set.missing_stripes(), ","),
      set.flaw ? json_string(set.flaw->message) : "null");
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

}  // namespace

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
      "{{\"sets\":{},\n\"gaps\":{},\n\"database_files\":{},\n\"forks\":{},\n\"problems\":{}}}\n",
      sets.text(), gaps.text(), files.text(), forks.text(), json_array(problems, json_string));
}

}  // namespace trnkit
