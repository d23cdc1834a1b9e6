#include "engine/source.hpp"

#include "engine/time_index.hpp"
#include "lsn/point.hpp"

namespace trnkit {
namespace {

void append_unbroken_pieces(std::vector<Log>& pieces, Log log) {
  for (LogSegment& segment : log.segments) {
    if (!pieces.empty() && segment.first < pieces.back().end) {
      continue;
    }
    if (pieces.empty() || pieces.back().end != segment.first) {
      pieces.push_back({.first = segment.first});
    }
    pieces.back().end = segment.end;
    pieces.back().segments.push_back(std::move(segment));
  }
}

std::optional<Point> parse_unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(parse_point(text));
}

}  // namespace

struct Source::State {
  State(SourceOptions options, Observer& listener)
      : observer(listener),
        clock(options.timezone.empty() ? ServerClock() : ServerClock(options.timezone)),
        workers(options.threads),
        inventory({std::move(options.paths), options.database, options.fork, options.follow},
                  listener) {}

  Services services() { return {workers, observer, clock}; }

  const std::vector<Log>& log_pieces() {
    if (!pieces) {
      std::vector<Log> found;
      std::optional<Lsn> from;
      for (const Gap& gap : inventory.gaps()) {
        append_unbroken_pieces(found, inventory.all_log(from, gap.from));
        from = gap.to;
      }
      append_unbroken_pieces(found, inventory.all_log(from));
      pieces = std::move(found);
    }
    return *pieces;
  }

  TimeIndex& time_index() {
    if (!index) {
      index.emplace(log_pieces(), services());
    }
    return *index;
  }

  // The end of the log counts as within it: backup headers name it as their last LSN.
  Lsn within_log(Lsn lsn) {
    const std::vector<Log>& log = log_pieces();
    if (log.empty() || (lsn >= log.front().first && lsn <= log.back().end)) {
      return lsn;
    }
    const std::string covered =
        fmt::format("it covers {} to {}", log.front().first, log.back().end);
    if (lsn > log.back().end) {
      throw BeyondLog("{} is after the end of the log; {}", lsn, covered);
    }
    throw InputError("{} is before the start of the log; {}", lsn, covered);
  }

  // The first LSN that comes after a point, or with `Relation::ge` the first that is not before it.
  Lsn place_of(const Point& point, Relation side) {
    if (const auto* time = std::get_if<TypedTime>(&point)) {
      return time_index().commits().cut(*time, side);
    }
    if (const auto* checkpoint = std::get_if<ResumePoint>(&point)) {
      return within_log(checkpoint->resume_from);
    }
    const auto* mark = std::get_if<MarkPoint>(&point);
    const Lsn lsn =
        mark != nullptr ? time_index().find_mark(mark->name) : within_log(std::get<Lsn>(point));
    const bool is_end = !log_pieces().empty() && lsn == log_pieces().back().end;
    return side == Relation::ge || is_end ? lsn : lsn.successor();
  }

  Observer& observer;
  ServerClock clock;
  Workers workers;
  Inventory inventory;
  std::optional<std::vector<Log>> pieces;
  std::optional<TimeIndex> index;
};

Source::Source(SourceOptions options, Observer& observer)
    : state_(std::make_unique<State>(std::move(options), observer)) {}

Source::~Source() = default;

Services Source::services() { return state_->services(); }

const Inventory& Source::inventory() const { return state_->inventory; }

bool Source::rescan() {
  if (!state_->inventory.rescan()) {
    return false;
  }
  state_->index.reset();
  state_->pieces.reset();
  return true;
}

CommitRange Source::resolve(const Window& window) {
  const std::optional<Point> from = parse_unless_empty(window.from);
  const std::optional<Point> until = parse_unless_empty(window.until);
  CommitRange range;
  if (from) {
    range.from = state_->place_of(*from, Relation::ge);
  }
  if (until) {
    range.end = state_->place_of(*until, Relation::gt);
  }
  if (from && until && *range.from > *range.end) {
    throw UsageError("--from {} is after --until {}", window.from, window.until);
  }
  return range;
}

CommitIndex& Source::commits() { return state_->time_index().commits(); }

const std::vector<Log>& Source::log_pieces() { return state_->log_pieces(); }

}  // namespace trnkit
