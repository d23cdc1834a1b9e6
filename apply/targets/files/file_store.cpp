#include "apply/targets/files/file_store.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include "apply/encoders/output_file.hpp"
#include "apply/ledger.hpp"

namespace trnkit {
namespace {

constexpr int kFileStateVersion = 1;

int open_or_throw(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    throw Error("cannot open {}: {}", path, errno_text());
  }
  return descriptor;
}

void sync_path(const std::string& path) {
  const int descriptor = open_or_throw(path, O_RDONLY);
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  // Some network and object file systems cannot sync a folder.
  if (fsync(descriptor) != 0 && errno != EINVAL) {
    throw Error("cannot write {}: {}", path, errno_text());
  }
}

// All lie in one file system. Past a few, flushing the whole of it is quicker than waiting for
// each.
void sync_paths(const std::set<std::string>& paths) {
  constexpr size_t kMostSyncedSingly = 100;
  for (const std::string& path : paths) {
    const int descriptor = open_or_throw(path, O_RDONLY);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    if (paths.size() > kMostSyncedSingly) {
      if (syncfs(descriptor) != 0) {
        throw Error("cannot write {}: {}", path, errno_text());
      }
      return;
    }
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);  // only starts the writing
  }
  std::ranges::for_each(paths, sync_path);
}

void make_folders(const std::filesystem::path& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) {
    throw Error("cannot make the folder {}: {}", path.string(), failure.message());
  }
}

void move_file(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) {
    throw Error("cannot move {} to {}: {}", from, to, errno_text());
  }
}

}  // namespace

void StagedFile::append(ByteView bytes) {
  const int descriptor = open_or_throw(path_, O_WRONLY | O_APPEND | (size_ == 0 ? O_CREAT : 0));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  write_fully(descriptor, bytes, path_);
  size_ += bytes.size();
}

struct FileStore::State {
  Ledgers ledgers;
  std::vector<FileMove> moves;
  u64 next_number = 0;
};

FileStore::FileStore(std::string folder, const std::string& task, std::string format)
    : folder_(std::move(folder)),
      task_folder_(folder_ + "/_trnkit/" + path_part(task)),
      format_(std::move(format)) {}

FileStore::~FileStore() {
  if (lock_ >= 0) {
    close(lock_);
  }
}

FileStore::State FileStore::read_state() const {
  const std::string path = task_folder_ + "/state.json";
  std::ifstream file(path);
  if (!file && errno == ENOENT) {
    return {};
  }
  if (!file) {
    throw Error("cannot read {}: {}", path, errno_text());
  }
  try {
    const auto stored = nlohmann::json::parse(file);
    if (stored.at("version") != kFileStateVersion) {
      throw Error("{} was written by another version of trnkit", path);
    }
    if (stored.at("format") != format_) {
      throw UsageError("this task writes {} to {}; use another folder", stored.at("format").dump(),
                       folder_);
    }
    State state{{stored.at("ledger"), stored.at("folders")}, {}, stored.at("next_file")};
    for (const auto& [name, staged] : stored.at("moves").get<Ledger>()) {
      state.moves.push_back({task_folder_ + "/staging/" + staged, name});
    }
    // Staged names have a fixed width, so this restores the order of the commit.
    std::sort(state.moves.begin(), state.moves.end(),
              [](const FileMove& a, const FileMove& b) { return a.staged < b.staged; });
    return state;
  } catch (const nlohmann::json::exception& error) {
    throw Error("{} is damaged: {}", path, error.what());
  }
}

FileStore::Ledgers FileStore::peek() const { return read_state().ledgers; }

FileStore::Ledgers FileStore::open() {
  const std::string staging = task_folder_ + "/staging";
  make_folders(staging);
  lock_ = open_or_throw(task_folder_ + "/lock", O_RDWR | O_CREAT);
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      throw Error("cannot lock {}/lock: {}", task_folder_, errno_text());
    }
    throw TaskBusy("another process is writing this task to {}", folder_);
  }
  State state = read_state();
  std::erase_if(state.moves,
                [](const FileMove& move) { return !std::filesystem::exists(move.staged); });
  publish(state.moves);
  for (const auto& leftover : std::filesystem::directory_iterator(staging)) {
    std::filesystem::remove(leftover);
  }
  // A number that state.json lists must never be used again: its file would pass for committed.
  next_number_ = state.next_number;
  return std::move(state.ledgers);
}

StagedFile FileStore::stage() {
  return StagedFile(fmt::format("{}/staging/{:016x}.tmp", task_folder_, next_number_++));
}

bool FileStore::has_files_in(const std::string& subfolder) const {
  const std::filesystem::path path = folder_ + "/" + subfolder;
  return std::filesystem::exists(path) && !std::filesystem::is_empty(path);
}

void FileStore::commit(const Ledgers& ledgers, const std::vector<FileMove>& moves) {
  Ledger staged_by_name;
  std::set<std::string> written;
  for (const FileMove& move : moves) {
    if (std::filesystem::exists(folder_ + "/" + move.name)) {
      throw Error("{}/{} already exists; does another task write this table?", folder_, move.name);
    }
    written.insert(move.staged);
    staged_by_name[move.name] = std::filesystem::path(move.staged).filename();
  }
  StagedFile state = stage();
  state.append(nlohmann::json{{"version", kFileStateVersion},
                              {"format", format_},
                              {"ledger", ledgers.task},
                              {"folders", ledgers.own},
                              {"moves", staged_by_name},
                              {"next_file", next_number_.load()}}
                   .dump(1));
  written.insert({state.path(), task_folder_ + "/staging"});
  sync_paths(written);
  move_file(state.path(), task_folder_ + "/state.json");
  sync_path(task_folder_);
  publish(moves);
}

void FileStore::publish(const std::vector<FileMove>& moves) const {
  std::set<std::string> changed;
  for (const FileMove& move : moves) {
    std::filesystem::path inner = std::filesystem::path(move.name).parent_path();
    make_folders(folder_ / inner);
    move_file(move.staged, folder_ + "/" + move.name);
    for (; !inner.empty(); inner = inner.parent_path()) {
      changed.insert(folder_ / inner);
    }
    changed.insert(folder_);
  }
  sync_paths(changed);
}

// Spark and Hive pass over names that start with _ or a dot, and read = as a partition.
std::string path_part(std::string_view name) {
  constexpr size_t kLongestKept = 200;
  constexpr std::string_view kSafeInside = "_. ";
  std::string part;
  for (const char character : name) {
    const bool is_safe = absl::ascii_isalnum(character) || !absl::ascii_isascii(character) ||
                         character == '-' || (!part.empty() && kSafeInside.contains(character));
    if (part.size() >= kLongestKept && (character & 0xc0) != 0x80) {
      return part + "~" + fingerprint(name);
    }
    part += is_safe ? std::string(1, character) : fmt::format("%{:02X}", character);
  }
  return part.empty() ? "%" : part;
}

}  // namespace trnkit
