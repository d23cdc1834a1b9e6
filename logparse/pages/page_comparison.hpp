// The test oracle that SQL Server writes itself: a redone page must equal a later backup's copy
// at the same LSN, and the same pages must be allocated.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "backupreader/sources.hpp"
#include "base/observer.hpp"
#include "base/pipeline.hpp"

namespace trnkit {

struct PageComparison {
  u64 compared = 0;
  u64 redone = 0;                // of those; the others are unchanged since the earlier base
  u64 different = 0;             // in their rows, or in whether they are allocated
  u64 allocations_compared = 0;  // pages whose being allocated or free was compared
  std::map<std::string, u64> not_compared;  // allocated pages of the later bases, by reason
  std::vector<std::string> differences;     // the first few, in words
};

// Redoes the earlier chain's log on its base, and compares with each later one's base.
void compare_with_later(const Chain& earlier, std::span<const Chain> later, Workers& workers,
                        Observer& observer, PageComparison& result);

// The same for a base and the pages that its own log formats before it.
void compare_with_own_log(const Chain& chain, Workers& workers, Observer& observer,
                          PageComparison& result);

}  // namespace trnkit
