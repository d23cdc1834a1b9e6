// The filters that `transactions` and `undo` share.
#pragma once

#include "engine/transactions.hpp"
#include "tools/command.hpp"

namespace trnkit {

// --from, --until, --table, --operation and --login.
struct TransactionFilterArguments {
  void declare(Command& command);

  // Empty if none was named. Throws UsageError.
  std::vector<Op> operations() const;

  Window window;
  std::vector<std::string> tables;
  std::vector<std::string> operation_names;
  std::vector<std::string> logins;
};

}  // namespace trnkit
