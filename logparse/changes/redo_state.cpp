#include "logparse/changes/redo_state.hpp"

#include "logparse/changes/replayer.hpp"

namespace trnkit {
namespace {

// A split or a change of the catalog that is half done would leave pages that do not fit together.
Lsn start_of_half_done_work(const Database& database) {
  Lsn start = database.pages.position();
  for (const Transaction* transaction : database.open.all()) {
    if (transaction->is_system || !transaction->tables.empty()) {
      start = std::min(start, transaction->begin_lsn);
    }
  }
  return start;
}

}  // namespace

void redo_until_open_work(Chain chain, const StreamPlace& place, Services services,
                          const std::function<void(const RedoState&)>& visit) {
  constexpr int kMostTries = 8;
  ReplayRequest request{std::move(chain), place.options, std::move(services)};
  Lsn moment = place.oldest_open;
  for (int tries = 0; tries < kMostTries && moment >= request.chain.base->facts().end; ++tries) {
    request.from = request.end = moment;
    try {
      Replayer replayer(request);
      replayer.next_commit();
      const Database& database = replayer.database();
      moment = start_of_half_done_work(database);
      if (moment == request.end) {
        return visit({request.chain, &database.pages, database.catalog.passed_over()});
      }
    } catch (const UntrackedUnits& missed) {
      request.track_from_start(missed);
    }
  }
  visit({request.chain});
}

}  // namespace trnkit
