#include "backupreader/survey.hpp"

#include <algorithm>
#include <ctime>

#include <absl/strings/match.h>

#include "backupreader/vlf_layout.hpp"
#include "format/checksum.hpp"

namespace trnkit {

namespace {

// Copying in parallel leaves holes for a while, which look like damage.
constexpr i64 kSecondsToSettle = 3;

bool is_readable_content(ByteView start) {
  return starts_backup(start) || starts_database_file(start);
}

// Whether a file that does not start as one of SQL Server's goes on like one.
bool has_damaged_start(const InputFile& file) {
  if (file.size() % kSectorSize != 0) {
    return false;
  }
  const std::string bytes = file.read_some(kPageSize, page::kHeaderSize);
  const ByteView second(bytes);
  if (second.size() == page::kHeaderSize &&
      ((second[page::kType] == PageType::pfs &&
        page::is_page(second, {second[page::kId].file, 1})) ||
       (second[vlf_header::kSignature] == vlf_header::kSignatureValue &&
        second[vlf_header::kOffset] == kPageSize))) {
    return true;
  }
  return closing_filemark(file).has_value();
}

bool is_named_like_input(absl::string_view path) {
  for (const char* packed : {".gz", ".zst", ".zip", ".7z"}) {
    if (absl::EndsWithIgnoreCase(path, packed)) {
      path.remove_suffix(std::string_view(packed).size());
    }
  }
  constexpr std::array kEndings{".bak", ".trn", ".dif", ".diff", ".mdf",
                                ".ndf", ".ldf", ".sqb", ".safe", ".lsb"};
  return std::ranges::any_of(
      kEndings, [&](const char* ending) { return absl::EndsWithIgnoreCase(path, ending); });
}

}  // namespace

Survey::Survey(std::vector<std::string> paths, bool follow, Observer& observer)
    : paths_(std::move(paths)), follow_(follow), observer_(observer) {}

bool Survey::scan() {
  const std::vector<ListedFile> files = list_files(paths_, !scanned_);
  scanned_ = true;
  std::map<std::string, Entry> entries;
  bool changed = false;
  for (const ListedFile& listed : files) {
    auto known = entries_.extract(listed.path);
    if (known && known.mapped().version == listed.version() && !known.mapped().settling) {
      entries.insert(std::move(known));
      continue;
    }
    observer_.progress("reading headers", entries.size(), files.size());
    (entries[listed.path] = examine(listed)).version = listed.version();
    changed = true;
  }
  changed |= !entries_.empty();
  entries_ = std::move(entries);
  return changed;
}

Survey::Entry Survey::examine(const ListedFile& listed) {
  Entry entry;
  try {
    read_content(listed, entry);
  } catch (const InputError& error) {
    entry.flaw = Flaw::of(error, listed.path);
  }
  if (!follow_ || std::time(nullptr) - listed.facts.st_ctime >= kSecondsToSettle) {
    return entry;
  }
  const auto excuse = [&](std::optional<Flaw>& flaw) {
    if (flaw && flaw->kind == Flaw::Kind::damaged) {
      flaw->kind = Flaw::Kind::incomplete;
      entry.settling = true;
    }
  };
  excuse(entry.flaw);
  if (!entry.stripes.empty()) {
    Stripe last = *entry.stripes.back();
    excuse(last.flaw);
    entry.stripes.back() = std::make_shared<const Stripe>(std::move(last));
  }
  return entry;
}

void Survey::read_content(const ListedFile& listed, Entry& entry) {
  if (!listed.failure.empty()) {
    throw InputError("cannot look into {}: {}", listed.path, listed.failure);
  }
  const InputFilePtr stored = open_input_file(listed.path);
  InputFilePtr file = stored;
  std::string start = file->read_some(0, page::kHeaderSize);
  if (is_archive(start)) {
    file = unpacker_.unpack(*stored, is_readable_content);
    start = file ? file->read_some(0, page::kHeaderSize) : "";
  }
  if (starts_backup(start)) {
    BackupFile backups = read_backup_file(file);
    entry.stripes = std::move(backups.stripes);
    entry.flaw = std::move(backups.flaw);
  } else if (starts_database_file(start)) {
    entry.database_file = read_database_file(file);
  } else {
    pass_over(listed, *stored);
  }
}

void Survey::pass_over(const ListedFile& listed, const InputFile& file) {
  if (has_damaged_start(file)) {
    throw InputError("{} is damaged: its first bytes are not those of a backup or database file",
                     listed.path);
  }
  const bool is_blank = is_all_zero(file.read_some(0, kSectorSize));
  const std::string reason =
      is_blank ? fmt::format("{} is empty, or starts with zeros", listed.path)
               : fmt::format(
                     "{} is not a native SQL Server backup, data file or log file; "
                     "third-party backups (LiteSpeed, SQL Backup, SQL Safe) must be "
                     "converted first, and archives other than .gz and .zst unpacked",
                     listed.path);
  if (listed.named && is_blank) {
    throw EndsEarly("{}", reason);
  }
  if (listed.named) {
    throw Unsupported("{}", reason);
  }
  if (is_named_like_input(listed.path) && !(follow_ && is_blank)) {
    observer_.warn("passed over: " + reason);
  } else {
    observer_.note(fmt::format("passed over {}: not a backup, data or log file", listed.path));
  }
}

Findings Survey::findings() const {
  Findings findings;
  std::vector<StripePtr> stripes;
  for (const auto& [path, entry] : entries_) {
    stripes.append_range(entry.stripes);
    if (entry.database_file) {
      findings.database_files.push_back(entry.database_file);
    }
    if (entry.flaw) {
      findings.unreadable.push_back(*entry.flaw);
    }
  }
  findings.sets = assemble_sets(stripes);
  return findings;
}

Log log_in_files(const std::vector<std::string>& paths, const Guid& backup) {
  Observer silent;
  Survey survey(paths, false, silent);
  survey.scan();
  const Findings findings = survey.findings();
  std::vector<LogSegment> segments;
  for (const BackupSetPtr& set : findings.sets) {
    segments = set->header.id == backup && !set->log.empty() ? set->log : segments;
  }
  for (const DatabaseFilePtr& file : findings.database_files) {
    segments = file->log;
  }
  if (segments.empty()) {
    throw InputError("{}", findings.unreadable.empty()
                               ? paths.front() + " changed while it was being read; try again"
                               : findings.unreadable.front().message);
  }
  return {segments, segments.front().first, segments.back().end};
}

}  // namespace trnkit
