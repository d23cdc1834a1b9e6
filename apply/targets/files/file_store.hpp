// A folder in which files and a task's ledger change together.
//
// Files are written in _trnkit/TASK/staging. A commit syncs them, then replaces
// _trnkit/TASK/state.json with the new ledger and the list of their final names, and then moves
// them there. Whoever opens the task next finishes those moves and deletes any other staged file.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "apply/target.hpp"

namespace trnkit {

// It keeps no descriptor open, since thousands of tables can each have one.
class StagedFile {
 public:
  explicit StagedFile(std::string path) : path_(std::move(path)) {}

  void append(ByteView bytes);
  u64 size() const { return size_; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  u64 size_ = 0;
};

struct FileMove {
  std::string staged;  // a StagedFile's path
  std::string name;    // within the folder
};

class FileStore {
 public:
  struct Ledgers {
    Ledger task;
    Ledger own;  // the target's
  };

  // `format` is stored, and a task that was begun with another is refused.
  FileStore(std::string folder, const std::string& task, std::string format);
  FileStore(const FileStore&) = delete;
  FileStore& operator=(const FileStore&) = delete;
  ~FileStore();

  Ledgers peek() const;

  // Throws TaskBusy.
  Ledgers open();

  // Thread-safe, like the next.
  StagedFile stage();
  bool has_files_in(const std::string& subfolder) const;

  void commit(const Ledgers& ledgers, const std::vector<FileMove>& moves);

 private:
  struct State;

  State read_state() const;
  void publish(const std::vector<FileMove>& moves) const;

  std::string folder_;
  std::string task_folder_;
  std::string format_;
  int lock_ = -1;
  std::atomic<u64> next_number_ = 0;
};

// A schema's or table's name as one harmless part of a path. Different names stay different.
std::string path_part(std::string_view name);

}  // namespace trnkit
