// The commit times and marks of a log, from cached summaries where there are any.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "logparse/changes/options.hpp"
#include "lsn/commit_index.hpp"

namespace trnkit {

class TimeIndex {
 public:
  // `pieces` are unbroken logs in LSN order, which must outlive the index. Damage ends a piece
  // there, with a warning, so that times before it can still be found.
  TimeIndex(const std::vector<Log>& pieces, const Services& services);

  CommitIndex& commits() { return commits_; }

  // The first commit with this mark. Throws InputError, naming the marks that there are.
  Lsn find_mark(const std::string& name) const;

 private:
  struct Mark {
    Lsn lsn;
    u16 size = 0;
    std::array<u8, 510> name{};  // UTF-16
  };

  std::vector<IndexedLog> index(const std::vector<Log>& pieces, const Services& services);
  static void summarise(const Log& file, const Services& services, StretchBuilder& stretches,
                        std::vector<Mark>& marks);

  std::vector<Mark> marks_;
  CommitIndex commits_;
};

}  // namespace trnkit
