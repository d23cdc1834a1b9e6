#include "tools/transaction_filter.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "tools/common_options.hpp"

namespace trnkit {

void TransactionFilterArguments::declare(Command& command) {
  declare_from(command, window);
  declare_until(command, window);
  declare_tables(command, tables);
  command.option("--operation", "OP,...", operation_names,
                 "Only insert, update, delete, truncate or ddl");
  command.option("--login", "NAME", logins, "Only this login, by name or SID; repeats");
}

std::vector<Op> TransactionFilterArguments::operations() const {
  std::vector<Op> chosen;
  for (const std::string& list : operation_names) {
    for (const auto word : absl::StrSplit(list, ',')) {
      const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
      const auto* found = std::ranges::find(kOpNames, name);
      if (found == kOpNames.end()) {
        throw UsageError("--operation takes insert, update, delete, truncate or ddl, not '{}'",
                         name);
      }
      chosen.push_back(static_cast<Op>(found - kOpNames.begin()));
    }
  }
  return chosen;
}

}  // namespace trnkit
