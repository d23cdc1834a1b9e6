// The commit times and marks of a log, from cached summaries where there are any.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "logparse/changes/options.hpp"
#include "lsn/commit_index.hpp"

namespace trnkit {

struct Mark {
  Lsn lsn;
  u16 size = 0;
  std::array<u8, 510> name{};  // UTF-16
};

struct LogSummary {
  std::vector<IndexedLog> pieces;
  std::vector<Mark> marks;
};

// `pieces` are unbroken logs in LSN order. Damage ends a piece there, with a warning, so that times
// before it can still be found.
LogSummary summarise_log(const std::vector<Log>& pieces, const Services& services);

std::vector<CommitEntry> read_stretch(const Log& log, const Stretch& stretch);

class TimeIndex {
 public:
  // The pieces must outlive the index.
  TimeIndex(const std::vector<Log>& pieces, const Services& services);

  CommitIndex& commits() { return commits_; }

  // The first commit with this mark. Throws InputError, naming the marks that there are.
  Lsn find_mark(const std::string& name) const;

 private:
  TimeIndex(LogSummary summary, const std::vector<Log>& pieces, const Services& services);

  std::vector<Mark> marks_;
  CommitIndex commits_;
};

}  // namespace trnkit
