#pragma once

#include "backupreader/sources.hpp"
#include "logparse/changes/options.hpp"

namespace trnkit {

// Where redo must start, both for the base to become consistent and to see all of every
// transaction that is open at `point`, as far as the log reaches back.
Lsn find_redo_start(const Chain& chain, Lsn point, Services& services);

}  // namespace trnkit
