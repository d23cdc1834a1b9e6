// Sorts a log's blocks into those that pass their checks and those that do not.
#pragma once

#include <vector>

#include "backupreader/inventory.hpp"

namespace trnkit {

// The stretches of the segments that can be read, in LSN order and without overlap, but with a hole
// at each damaged place. Those are added to `damaged`.
Log intact_part(const std::vector<LogSegment>& segments, std::vector<LostRange>& damaged,
                Observer& observer);

}  // namespace trnkit
