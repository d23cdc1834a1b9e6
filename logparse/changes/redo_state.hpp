// What a later run needs in order to go on from where a stream stands. See SavedBase.
#pragma once

#include <functional>
#include <vector>

#include "logparse/changes/options.hpp"
#include "logparse/pages/page_store.hpp"

namespace trnkit {

// Where a stream stands once it has given all that it can.
struct StreamPlace {
  Lsn reached;
  Lsn oldest_open;  // `reached` if no transaction is open
  DecodeOptions options;
};

struct RedoState {
  const Chain& chain;
  const PageStore* pages =
      nullptr;  // null if there is no moment after the base's end to go on from
  std::vector<AllocationUnitId> passed_over;
};

// Redoes the chain up to the latest moment from which redoing the rest rebuilds the transactions
// that are open. A stream's own pages are past that, and rewinding cannot bring back all of them.
void redo_until_open_work(Chain chain, const StreamPlace& place, Services services,
                          const std::function<void(const RedoState&)>& visit);

}  // namespace trnkit
