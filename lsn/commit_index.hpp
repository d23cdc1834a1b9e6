// From times to commits and back.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "lsn/stretch.hpp"
#include "lsn/typed_time.hpp"

namespace trnkit {

// The point lies after the end of the input, so more log may answer it.
class BeyondLog : public InputError {
 public:
  using InputError::InputError;
};

enum class Relation : u8 { lt, le, ge, gt };

struct FoundCommit {
  Lsn lsn;
  CommitTime time;

  friend bool operator==(const FoundCommit&, const FoundCommit&) = default;
};

// An unbroken piece of log, [first, end).
struct IndexedLog {
  Lsn first;
  Lsn end;
  std::vector<Stretch> stretches;

  // When its backups were taken, which shows that it covers those times even if nothing committed.
  std::vector<CommitTime> backup_times;
};

// Look-ups throw InputError for what the log does not cover, and UsageError for a local time that
// happened twice or an instant at which the server's offset is not known. Not thread-safe.
class CommitIndex {
 public:
  using Reader = std::function<std::vector<CommitEntry>(const Stretch&)>;

  // `pieces` are in LSN order.
  CommitIndex(std::vector<IndexedLog> pieces, ServerClock clock, Reader reader);

  // As sys.fn_cdc_map_time_to_lsn: for lt and le the latest such time, for ge and gt the earliest.
  // Among commits of that time, it is the last for lt and le, and the first for ge and gt.
  FoundCommit at(const TypedTime& time, Relation relation);

  // The first commit in LSN order that is later than (gt) or not earlier than (ge) `time`; the end
  // of the log if there is none.
  Lsn cut(const TypedTime& time, Relation relation);

  // The last commit at or before `lsn`.
  FoundCommit at_or_before(Lsn lsn);

  // The same, but where the log lacks that commit, the first one after. These never throw.
  std::optional<FoundCommit> around(Lsn lsn);
  std::optional<FoundCommit> last() const;

 private:
  std::vector<const IndexedLog*> pieces_covering(const TypedTime& time) const;
  void require_unambiguous(const TypedTime& time) const;
  std::optional<FoundCommit> nearest(const IndexedLog& piece, const TypedTime& time,
                                     Relation relation);
  std::span<const CommitEntry> commits_of(const Stretch& stretch);
  std::string coverage() const;

  std::vector<IndexedLog> pieces_;
  ServerClock clock_;
  Reader reader_;
  std::map<Lsn, std::vector<CommitEntry>> read_;
  size_t read_commits_ = 0;
};

}  // namespace trnkit
