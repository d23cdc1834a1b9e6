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

// When following, waits while the only base is half copied or lacks a stripe.
void await_base(Source& source, const FollowOptions& follow);

// The commit before which `until` ends. Nothing if it is empty, or if more log may yet reach it.
std::optional<Lsn> resolve_until(Source& source, const std::string& until, bool following);

// The first commit that a window selects. Nothing if its `from` is empty.
std::optional<Lsn> resolve_from(Source& source, const Window& window, bool following);

//   do {
//     while (auto batch = feed.next()) { ... }
//   } while (feed.wait());
class ChangeFeed {
 public:
  ChangeFeed(Source& source, std::optional<Lsn> from, std::string until, DecodeOptions options,
             FollowOptions follow);

  // Nothing at the end of the log so far, and between transactions once a stop is requested.
  std::optional<ChangeBatch> next();

  // Every commit before this has been given.
  std::optional<Lsn> position() const { return position_; }

  // Call when all that was given is safely delivered. Saves the state, waits for more log, and
  // warns of whatever holds it up. False if the run is over. Throws InputError if it is stopped
  // with log missing before backups that have arrived.
  bool wait(const std::function<void()>& on_poll = {});

 private:
  void start_stream();
  bool move_to_newer_base();
  bool reach_further();

  Source& source_;
  std::string until_;
  DecodeOptions options_;
  FollowOptions follow_;
  std::optional<Lsn> position_;
  std::optional<Lsn> end_;
  std::optional<ChangeStream> stream_;
  std::optional<Lsn> base_end_;  // of the newest base that the stream could have started from
  bool between_transactions_ = true;
  std::set<std::string> reported_;
};

}  // namespace trnkit
