#include "engine/source.hpp"

#include <algorithm>

#include "engine/intact_log.hpp"
#include "engine/state_folder.hpp"
#include "engine/time_index.hpp"
#include "logparse/records/log_reader.hpp"
#include "lsn/point.hpp"

namespace trnkit {
namespace {

std::vector<Log> unbroken_pieces(Log log) {
  std::vector<Log> pieces;
  for (LogSegment& segment : log.segments) {
    if (pieces.empty() || pieces.back().end != segment.first) {
      pieces.push_back({.first = segment.first});
    }
    pieces.back().end = segment.end;
    pieces.back().segments.push_back(std::move(segment));
  }
  return pieces;
}

std::optional<Point> parse_unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(parse_point(text));
}

}  // namespace

struct Source::State {
  State(SourceOptions options, Observer& listener)
      : observer(listener),
        clock(options.timezone),
        workers(options.threads),
        inventory({std::move(options.paths), options.database, options.fork, options.follow},
                  listener) {
    if (!options.state_folder.empty()) {
      saved.emplace(options.state_folder);
    }
  }

  Chain from_saved_state_or(const std::function<Chain()>& plain_chain, std::optional<Lsn> point) {
    std::optional<Chain> chain;
    if (saved && point) {
      chain = saved->chain_for(inventory, *point, plain_chain);
    }
    return chain ? std::move(*chain) : plain_chain();
  }

  // With --partial, a base beyond a gap can lend its schema to the log before the gap.
  void check_detached_base(const Chain& chain, std::optional<Lsn> end) const {
    const Base::Facts& base = chain.base->facts();
    if (chain.log.segments.empty() || chain.log.end >= base.first) {
      return;
    }
    if (end.value_or(Lsn::max()) > chain.log.end && inventory.log_from(base.end).end > base.end) {
      throw InputError(
          "the log from {} to {} is missing; read the two sides apart, with --until {}",
          chain.log.end, base.first, chain.log.end);
    }
    observer.warn(fmt::format("the log ends at {}, before {} starts; its schema is assumed to hold",
                              chain.log.end, base.name));
  }

  // The chain up to the first gap or flawed backup in a range. Nothing if that comes at once.
  std::optional<Chain> chain_before_fault(CommitRange range, bool partial) const {
    Remains remains = inventory.remains();
    if (remains.bases.empty()) {
      return std::nullopt;
    }
    const Lsn from = range.from.value_or(remains.bases.front()->facts().end);
    const std::vector<Log> runs = unbroken_pieces(std::move(remains.log));
    const auto later = std::ranges::upper_bound(runs, from, {}, &Log::first);
    if (later == runs.begin() || range.end.value_or(Lsn::max()) <= later[-1].end) {
      return std::nullopt;
    }
    const Lsn readable_end = later[-1].end;
    // A file that cannot be read and fills no gap may be the base to start from.
    if (!range.from && !remains.unreadable.empty() && later == runs.end()) {
      return std::nullopt;
    }
    Chain chain;
    try {
      chain = inventory.chain_for_changes(range.from ? std::min(from, readable_end) : range.from,
                                          readable_end, partial);
    } catch (const InputError&) {
      return std::nullopt;
    }
    for (const Log& more :
         unbroken_pieces(intact_part(remains.flawed_log, remains.lost, observer))) {
      if (more.first <= chain.log.end) {
        append_log(chain.log, more);
      }
    }
    return chain.log.end > from ? std::optional(std::move(chain)) : std::nullopt;
  }

  Services services() { return {workers, observer, clock}; }

  const std::vector<Log>& log_pieces() {
    if (!pieces) {
      pieces = unbroken_pieces(inventory.readable_log());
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
    const auto next = std::ranges::lower_bound(log, lsn, {}, &Log::end);
    if (log.empty() || (next != log.end() && lsn >= next->first)) {
      return lsn;
    }
    inventory.all_log(lsn, lsn.successor());  // names a backup that is missing or damaged there
    if (next == log.end()) {
      throw BeyondLog("{} is after the end of the log, which is at {}", lsn, log.back().end);
    }
    if (next == log.begin()) {
      throw InputError("{} is before the start of the log, which is at {}", lsn, next->first);
    }
    throw InputError("the input has no log from {} to {}, where {} lies", next[-1].end, next->first,
                     lsn);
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
  std::optional<StateFolder> saved;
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

ChangeStream Source::changes(CommitRange range, DecodeOptions options) {
  const auto plain_chain = [this, range, partial = options.partial] {
    return inventory().chain_for_changes(range.from, range.end, partial);
  };
  std::optional<Chain> chain;
  std::exception_ptr fault;
  try {
    chain = state_->from_saved_state_or(plain_chain, range.from);
  } catch (const InputError&) {
    fault = std::current_exception();
    chain = state_->chain_before_fault(range, options.partial);
    if (!chain) {
      throw;
    }
  }
  state_->check_detached_base(*chain, range.end);
  ChangeStream stream(std::move(*chain), range, std::move(options), services());
  stream.fail_at_end(fault);
  return stream;
}

void Source::save_state(ChangeStream& stream) {
  const std::optional<StreamPlace> place = state_->saved ? stream.place() : std::nullopt;
  const DatabaseIdentity& database = inventory().database();
  if (!place || state_->saved->is_at(database, place->reached)) {
    return;
  }
  const auto plain_chain = [&] { return inventory().chain_for_snapshot(place->reached); };
  try {
    redo_until_open_work(
        state_->from_saved_state_or(plain_chain, place->reached), *place, services(),
        [&](const RedoState& redo) { state_->saved->save(database, redo, place->reached); });
  } catch (const InputError& error) {
    state_->observer.warn(fmt::format("the state is not saved: {}", error.what()));
  }
}

StateFolder* Source::state_folder() { return state_->saved ? &*state_->saved : nullptr; }

Snapshot Source::snapshot(std::optional<Lsn> cut, DecodeOptions options) {
  Chain chain =
      state_->from_saved_state_or([this, cut] { return inventory().chain_for_snapshot(cut); }, cut);
  const Lsn end = cut.value_or(std::max(chain.log.end, chain.base->facts().end));
  return {std::move(chain), end, std::move(options), services()};
}

}  // namespace trnkit
