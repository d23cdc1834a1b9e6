// Look-ups between times and LSNs for a process that wants nothing else of the input.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace trnkit {

// Answers as Source::commits() does. But if no file has come, gone or changed since the last such
// process, it opens only the backups that hold the answers.
class CommitFinder {
 public:
  CommitFinder(const SourceOptions& options, Observer& observer);

  CommitIndex& commits() { return *commits_; }

 private:
  // The backup or log file that has the log before `end`.
  struct Holder {
    Lsn end;
    Guid backup;
    std::vector<std::string> paths;
  };

  std::vector<IndexedLog> read_overview(ByteView overview);
  const Log& log_at(Lsn lsn);

  std::vector<Holder> holders_;
  std::map<Lsn, Log> open_;  // by Holder::end
  std::optional<CommitIndex> commits_;
};

}  // namespace trnkit
