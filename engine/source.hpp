// The way into the library: open some backups, then ask for changes, rows or LSNs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backupreader/inventory.hpp"
#include "logparse/changes/change_stream.hpp"
#include "logparse/changes/snapshot.hpp"
#include "lsn/commit_index.hpp"

namespace trnkit {

class StateFolder;

struct SourceOptions {
  std::vector<std::string> paths;  // files and folders, in any order
  std::string database;            // needed if they hold several
  std::string fork;                // needed if restored copies went separate ways
  std::string timezone;            // overrides what the files say about the server's clock
  unsigned threads = 0;            // 0: one for each core
  bool follow = false;             // files may still be arriving: see InputOptions
  std::string state_folder;  // where to keep what spares a restart the old log; empty for nowhere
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

  const Inventory& inventory() const;

  // Looks at the paths again. True if anything changed.
  bool rescan();

  // The commits that a window selects. Throws InputError for a point outside the log: BeyondLog if
  // more log may reach it.
  CommitRange resolve(const Window& window);

  // Look-ups between times and LSNs, which need no base. The reference lasts until a rescan.
  CommitIndex& commits();

  // All the log of the input as unbroken pieces, in LSN order. It lasts until a rescan.
  const std::vector<Log>& log_pieces();

  // Without `range.from`, starts at the end of the oldest base from which the log is unbroken.
  // What committed before a gap or a flawed backup is given before that is thrown.
  ChangeStream changes(CommitRange range, DecodeOptions options);

  // Call when the stream has given nothing more, and all that it gave is safely delivered. A later
  // stream from that position then redoes only new log. Does nothing without a state folder.
  void save_state(ChangeStream& stream);

  // Null without one.
  StateFolder* state_folder();

  // The transactions that committed before `cut`; without one, all.
  Snapshot snapshot(std::optional<Lsn> cut, DecodeOptions options);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trnkit
