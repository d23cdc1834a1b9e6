// The stretch of log that a state folder keeps.
#pragma once

#include "backupreader/sources.hpp"
#include "engine/state_database.hpp"

namespace trnkit {

std::vector<LogSegment> saved_segments(const std::shared_ptr<StateDatabase>& database);

// Makes the saved log cover [first, end), from `log` where it does not yet. What is saved must be
// of the same history, and start no later than `first`.
void save_log(const std::shared_ptr<StateDatabase>& database, const Log& log, Lsn first, Lsn end);

}  // namespace trnkit
