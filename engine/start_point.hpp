// Where change capture must start so that it loses no transaction.
#pragma once

#include <string>
#include <vector>

#include "engine/source.hpp"

namespace trnkit {

struct OpenTransaction {
  TransactionId id{};
  Lsn begin_lsn;
  CommitTime begin_time;
  std::string name;
};

struct StartPoint {
  Lsn cut;    // every commit from here on is wanted
  Lsn start;  // the beginning of the oldest transaction that is open at the cut, or else the cut
  std::vector<OpenTransaction> open;  // oldest first

  // Transactions, other than the server's internal ones, that begin and commit in [start, cut).
  u64 repeated = 0;
};

// Throws InputError if an open transaction began before the log does.
StartPoint find_start_point(Source& source, Lsn cut);

// Where to start reading so as to see all that the log holds of the commits from `cut` on.
Lsn oldest_open_lsn(Source& source, Lsn cut);

}  // namespace trnkit
