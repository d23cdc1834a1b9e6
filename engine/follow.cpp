#include "engine/follow.hpp"

#include <chrono>
#include <thread>

namespace trnkit {

void FollowOptions::sleep(double seconds) const {
  constexpr double kStep = 0.05;
  for (double left = seconds; left > 0 && !stop_requested(); left -= kStep) {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(left, kStep)));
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

ChangeFeed::ChangeFeed(Source& source, std::optional<Lsn> from, std::string until,
                       DecodeOptions options, FollowOptions follow)
    : source_(source),
      until_(std::move(until)),
      options_(std::move(options)),
      follow_(follow),
      position_(from),
      end_(resolve_until(source, until_, follow.enabled)) {
  if (from && end_) {
    end_ = std::max(*from, *end_);
  }
  stream_ = source_.changes({position_, end_}, options_);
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

bool ChangeFeed::wait() {
  if (!follow_.enabled || (end_ && position_ >= end_)) {
    return false;
  }
  while (!follow_.stop_requested()) {
    for (const std::string& awaited : source_.inventory().awaited()) {
      if (reported_.insert(awaited).second) {
        source_.services().observer.warn(awaited);
      }
    }
    follow_.sleep(follow_.poll_seconds);
    if (!follow_.stop_requested() && source_.rescan() && reach_further()) {
      return true;
    }
  }
  for (const Gap& gap : source_.inventory().gaps()) {
    if (position_ >= gap.from && position_ < gap.to) {
      throw InputError("stopped at a gap: {}", describe(gap));
    }
  }
  return false;
}

bool ChangeFeed::reach_further() {
  if (!end_ && (end_ = resolve_until(source_, until_, true))) {
    end_ = std::max(end_, position_);
    stream_ = source_.changes({position_, end_}, options_);
    return true;
  }
  if (!position_) {
    stream_ = source_.changes({}, options_);
    return true;
  }
  Log log = source_.inventory().log_from(*position_);
  if (log.segments.empty()) {
    return false;
  }
  stream_->extend(std::move(log));
  return true;
}

}  // namespace trnkit
