// Changes that go on as new log backups arrive.
#pragma once

#include <atomic>
#include <set>

#include "engine/source.hpp"

namespace trnkit {

struct FollowOptions {
  bool enabled = false;  // the Source must have been opened with `follow` too
  double poll_seconds = 2;
  const std::atomic<bool>* stop = nullptr;  // asks for an end at the next commit

  bool stop_requested() const { return stop != nullptr && *stop; }

  // Returns early if a stop is requested.
  void sleep(double seconds) const;
};

// The commit before which `until` ends. Nothing if it is empty, or if more log may yet reach it.
std::optional<Lsn> resolve_until(Source& source, const std::string& until, bool following);

//   do {
//     while (auto batch = feed.next()) { ... }
//   } while (feed.wait());
class ChangeFeed {
 public:
  ChangeFeed(Source& source, std::optional<Lsn> from, std::string until, DecodeOptions options,
             FollowOptions follow);

  // Nothing at the end of the log so far, and between transactions once a stop is requested.
  std::optional<ChangeBatch> next();

  // Waits for more log, and warns of whatever holds it up. False if the run is over. Throws
  // InputError if it is stopped with log missing before backups that have arrived.
  bool wait();

 private:
  bool reach_further();

  Source& source_;
  std::string until_;
  DecodeOptions options_;
  FollowOptions follow_;
  std::optional<Lsn> position_;
  std::optional<Lsn> end_;
  std::optional<ChangeStream> stream_;
  bool between_transactions_ = true;
  std::set<std::string> reported_;
};

}  // namespace trnkit
