#include "engine/follow.hpp"

#include <chrono>
#include <thread>

namespace trnkit {
namespace {

// Once for each, though the details after the colon change while a file grows.
void warn_of_awaited(Source& source, std::set<std::string>& reported) {
  const std::set<std::string> earlier = std::exchange(reported, {});
  for (const std::string& awaited : source.inventory().awaited()) {
    const std::string subject = awaited.substr(0, awaited.rfind(": "));
    if (reported.insert(subject).second && !earlier.contains(subject)) {
      source.services().observer.warn("waiting: " + awaited);
    }
  }
}

}  // namespace

void FollowOptions::sleep(double seconds) const {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  constexpr Seconds kStep(0.05);
  const auto end = Clock::now() + Seconds(seconds);
  while (Clock::now() < end && !stop_requested()) {
    std::this_thread::sleep_for(std::min<Seconds>(end - Clock::now(), kStep));
  }
}

void await_base(Source& source, const FollowOptions& follow) {
  std::set<std::string> reported;
  while (follow.enabled && !follow.stop_requested() &&
         !source.inventory().end_of_newest_base(Lsn::max()) &&
         !source.inventory().awaited().empty()) {
    warn_of_awaited(source, reported);
    follow.sleep(follow.poll_seconds);
    source.rescan();
  }
}

std::optional<Lsn> resolve_until(Source& source, const std::string& until, bool following) {
  try {
    return source.resolve({.until = until}).end;
  } catch (const BeyondLog&) {
    if (!following) {
      throw;
    }
    return std::nullopt;
  }
}

std::optional<Lsn> resolve_from(Source& source, const Window& window, bool following) {
  const bool has_end = resolve_until(source, window.until, following).has_value();
  return source.resolve({window.from, has_end ? window.until : ""}).from;
}

ChangeFeed::ChangeFeed(Source& source, std::optional<Lsn> from, std::string until,
                       DecodeOptions options, FollowOptions follow)
    : source_(source),
      until_(std::move(until)),
      options_(std::move(options)),
      follow_(follow),
      position_(from),
      end_(resolve_until(source, until_, follow.enabled)) {
  start_stream();
}

void ChangeFeed::start_stream() {
  end_ = end_ ? std::max(end_, position_) : end_;
  stream_ = source_.changes({position_, end_}, options_);
  base_end_ = position_ ? source_.inventory().end_of_newest_base(*position_) : std::nullopt;
}

std::optional<ChangeBatch> ChangeFeed::next() {
  if (between_transactions_ && follow_.stop_requested()) {
    return std::nullopt;
  }
  std::optional<ChangeBatch> batch = stream_->next();
  if (batch) {
    between_transactions_ = batch->ends_at_commit;
    position_ = batch->resume_from;
  }
  return batch;
}

bool ChangeFeed::wait(const std::function<void()>& on_poll) {
  source_.save_state(*stream_);
  if (!follow_.enabled || (end_ && position_ >= end_)) {
    return false;
  }
  options_.tables_may_be_gone = true;
  while (!follow_.stop_requested()) {
    warn_of_awaited(source_, reported_);
    follow_.sleep(follow_.poll_seconds);
    if (!follow_.stop_requested() && source_.rescan() && reach_further()) {
      return true;
    }
    if (on_poll) {
      on_poll();
    }
  }
  for (const Gap& gap : source_.inventory().gaps()) {
    if (position_ >= gap.from && position_ < gap.to) {
      throw InputError("stopped at a gap: {}", describe(gap));
    }
  }
  return false;
}

// The old base may be deleted soon, and the pages that were changed since would only pile up.
bool ChangeFeed::move_to_newer_base() {
  if (source_.inventory().end_of_newest_base(*position_) <= base_end_ || !stream_->place()) {
    return false;
  }
  try {
    start_stream();
    return true;
  } catch (const InputError&) {
    return false;  // the log since that base is gone, which this stream does not need
  }
}

bool ChangeFeed::reach_further() {
  const bool finds_end = !end_ && (end_ = resolve_until(source_, until_, true));
  if (finds_end || !position_) {
    start_stream();
    return true;
  }
  const Log log = source_.inventory().log_from(*position_);
  if (log.segments.empty()) {
    return false;
  }
  if (!move_to_newer_base()) {
    stream_->extend(log);
  }
  return true;
}

}  // namespace trnkit
