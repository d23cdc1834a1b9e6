#include "apply/targets/files/table_folder.hpp"

#include <tuple>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "apply/encoders/position.hpp"
#include "apply/ledger.hpp"

namespace trnkit {
namespace {

constexpr i64 kMicrosecondsPerHour = i64{3600} * 1'000'000;

std::string utc_text(i64 unix_microseconds) {
  std::string text(kUtcTimeSize, ' ');
  write_utc_time(text.data(), unix_microseconds, 'T');
  return text;
}

std::string lsn_as_hex(Lsn lsn) {
  std::array<u8, Wire<Lsn>::kSize> bytes{};
  Wire<Lsn>::store(bytes.data(), lsn);
  return to_hex(bytes);
}

}  // namespace

std::string date_folder(std::string_view pattern, i64 unix_microseconds) {
  const std::string time = utc_text(unix_microseconds);
  const std::string given(pattern);
  std::string folder = absl::StrReplaceAll(given, {{"YYYY", time.substr(0, 4)},
                                                   {"MM", time.substr(5, 2)},
                                                   {"DD", time.substr(8, 2)},
                                                   {"HH", time.substr(11, 2)}});
  if (given.find_first_not_of("YMDH/-_") != std::string::npos ||
      folder.find_first_of("YMDH") != std::string::npos ||
      (!given.empty() &&
       (!absl::ascii_isdigit(folder.front()) || !absl::ascii_isdigit(folder.back())))) {
    throw UsageError("--date-folders takes YYYY, MM, DD and HH with / - or _ between, not '{}'",
                     pattern);
  }
  return folder.empty() ? folder : folder + "/";
}

OpenFile::OpenFile(const FileSetting& setting, const Table& table, bool stamped)
    : staged_(std::make_unique<StagedFile>(setting.store.stage())),
      rows_(setting.factory({table, stamped, setting.values, setting.files,
                             [file = staged_.get()](ByteView bytes) { file->append(bytes); }})) {}

std::string OpenFile::finish() {
  rows_->finish();
  return staged_->path();
}

TableFolder::TableFolder(const FileSetting& setting, std::string name, const std::string& stored)
    : setting_(setting), name_(std::move(name)) {
  if (stored.empty()) {
    if (setting.store.has_files_in(name_)) {
      throw UsageError("the folder {} of the target holds files that this task did not write",
                       name_);
    }
    return;
  }
  const LedgerEntry entry(stored);
  load_files_ = entry.number("load_files");
  has_rows_ = entry.flag("has_rows");
  has_change_files_ = entry.flag("has_change_files");
  loads_as_changes_ = entry.flag("loads_as_changes");
  last_file_milliseconds_ = static_cast<i64>(entry.number("last_file"));
  last_ = {'I', static_cast<i64>(entry.number("time")),
           ByteView(from_hex(entry.get("commit"))).get<Lsn>(0),
           ByteView(from_hex(entry.get("lsn"))).get<Lsn>(0), static_cast<u32>(entry.number("seq"))};
  described_ = entry.get("described");
  dropped_ = entry.get("dropped");
}

std::string TableFolder::state() const {
  LedgerEntry entry;
  entry.set("load_files", load_files_);
  entry.set("has_rows", has_rows_ ? 1 : 0);
  entry.set("has_change_files", has_change_files_ ? 1 : 0);
  entry.set("loads_as_changes", loads_as_changes_ ? 1 : 0);
  entry.set("last_file", last_file_milliseconds_);
  entry.set("time", last_.unix_microseconds);
  entry.set("commit", lsn_as_hex(last_.commit));
  entry.set("lsn", lsn_as_hex(last_.lsn));
  entry.set("seq", last_.seq);
  entry.set("described", described_);
  entry.set("dropped", dropped_);
  return entry.text();
}

void TableFolder::add_change(const Table& table, RowStamp stamp, std::span<const Cell> cells) {
  if (std::tie(stamp.commit, stamp.lsn, stamp.seq) <=
      std::tie(last_.commit, last_.lsn, last_.seq)) {
    const bool wraps = last_.seq == ~u32{0};
    stamp = {stamp.op, stamp.unix_microseconds, last_.commit,
             wraps ? last_.lsn.successor() : last_.lsn, last_.seq + 1};
  }
  if (stamp.unix_microseconds == 0) {
    stamp.unix_microseconds = last_.unix_microseconds;
  }
  const i64 hour = stamp.unix_microseconds / kMicrosecondsPerHour;
  if (file_ && hour != file_hour_) [[unlikely]] {
    const std::string& pattern = setting_.files.date_folders;
    if (date_folder(pattern, stamp.unix_microseconds) !=
        date_folder(pattern, last_.unix_microseconds)) {
      close_file();
    }
  }
  if (!file_) [[unlikely]] {
    open_file(table, stamp.unix_microseconds);
  }
  file_->rows().add(stamp, cells);
  file_hour_ = hour;
  last_ = stamp;
  has_rows_ = stamp.op != 'T';
  pending_ = file_->rows().pending();
  if (file_->size() >= setting_.files.most_file_size) [[unlikely]] {
    close_file();
  }
}

void TableFolder::mark_emptied(const Table& table, const RowStamp& stamp) {
  add_change(table, {'T', stamp.unix_microseconds, stamp.commit, stamp.lsn, stamp.seq}, {});
}

void TableFolder::begin_load(const Table& table, bool again) {
  close_file();
  if (again && has_rows_) {
    mark_emptied(table, {});
    close_file();
  }
  loads_as_changes_ = has_change_files_;
}

void TableFolder::add_load_file(const Table& table, std::string staged) {
  const std::string file_name = fmt::format("LOAD{:08X}", ++load_files_);
  describe(table, file_name);
  ready_.push_back(
      {std::move(staged), fmt::format("{}/{}{}", name_, file_name, setting_.extension)});
  has_rows_ = true;
}

bool TableFolder::once_had_column(const std::string& name) const {
  return dropped_.contains(fingerprint(absl::AsciiStrToLower(name)));
}

void TableFolder::note_dropped_column(const std::string& name) {
  dropped_ += once_had_column(name) ? "" : fingerprint(absl::AsciiStrToLower(name)) + " ";
}

// Files are named for their first commit, but always later than the file before.
void TableFolder::open_file(const Table& table, i64 unix_microseconds) {
  last_file_milliseconds_ = std::max(last_file_milliseconds_ + 1, unix_microseconds / 1000);
  const std::string time = absl::StrReplaceAll(utc_text(last_file_milliseconds_ * 1000),
                                               {{"-", ""}, {":", ""}, {".", ""}, {"T", "-"}});
  const std::string stem = time.substr(0, time.size() - 3);
  describe(table, stem);
  file_name_ =
      fmt::format("{}/{}{}{}", name_, date_folder(setting_.files.date_folders, unix_microseconds),
                  stem, setting_.extension);
  file_.emplace(setting_, table, true);
  has_change_files_ = true;
}

// CSV does not say what its columns are, so the first file of each schema gets a description.
void TableFolder::describe(const Table& table, const std::string& file_name) {
  const std::string text = table_json(table) + "\n";
  if (std::exchange(described_, fingerprint(text)) != fingerprint(text)) {
    StagedFile staged = setting_.store.stage();
    staged.append(text);
    ready_.push_back({staged.path(), fmt::format("_schemas/{}/{}.json", name_, file_name)});
  }
}

void TableFolder::close_file() {
  if (file_) {
    ready_.push_back({file_->finish(), file_name_});
    file_.reset();
  }
}

void TableFolder::flush() {
  if (file_) {
    file_->rows().flush();
    pending_ = 0;
  }
}

void TableFolder::take_files(std::vector<FileMove>& moves) {
  close_file();
  moves.append_range(ready_);
  ready_.clear();
}

}  // namespace trnkit
