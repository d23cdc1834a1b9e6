#pragma once

#include <vector>

#include "logparse/pages/page_store.hpp"

namespace trnkit {

// What a later run needs in order to go on from where a stream stands. See SavedBase.
struct RedoState {
  const Chain& chain;
  const PageStore& pages;
  Lsn oldest_open;  // the pages' position if no transaction is open
  std::vector<AllocationUnitId> passed_over;
};

}  // namespace trnkit
