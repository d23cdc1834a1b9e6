// The way into the library: open some backups, then ask for changes, rows or LSNs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "logparse/changes/change_stream.hpp"
#include "logparse/changes/snapshot.hpp"

namespace trnkit {

struct SourceOptions {
  std::vector<std::string> paths;  // files and folders, in any order
  std::string database;            // needed if they hold several
  std::string fork;                // needed if restored copies went separate ways
  std::string timezone;            // overrides what the files say about the server's clock
  unsigned threads = 0;            // 0: one for each core
};

// POINTs as users write them: LSNs, times, marks or checkpoints. Empty means open-ended.
struct Window {
  std::string from;
  std::string until;
};

class Source {
 public:
  // The observer must outlive the source, and the source its streams and snapshots.
  Source(SourceOptions options, Observer& observer);
  ~Source();

  Services services();

  // The commits that a window selects.
  CommitRange resolve(const Window& window);

  // Without `range.from`, starts at the end of the oldest base from which the log is unbroken.
  ChangeStream changes(CommitRange range, DecodeOptions options);

  // The transactions that committed before `cut`; without one, all.
  Snapshot snapshot(std::optional<Lsn> cut, DecodeOptions options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trnkit
