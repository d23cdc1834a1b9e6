// T-SQL that reverses committed changes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace trnkit {

// A change is undone if it passes every filter that is not empty.
struct UndoRequest {
  CommitRange range;
  std::vector<TransactionId> transactions;
  std::vector<std::string> logins;  // names or SIDs
  std::vector<std::string> tables;  // as in DecodeOptions
  std::vector<Op> operations;
};

// Hands the script to `write` in pieces. Only the last one commits, so a script that an error cut
// short changes nothing. Throws InputError for a transaction that did not commit in the log and for
// changes that cannot be reversed, and UsageError if nothing passes the filters.
void write_undo_script(Source& source, const UndoRequest& request,
                       const std::function<void(ByteView)>& write);

}  // namespace trnkit
