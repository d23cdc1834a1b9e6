#include "engine/undo.hpp"

#include "lsn/spelling.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/transaction_filter.hpp"

namespace trnkit {
namespace {

struct UndoArguments {
  InputArguments input;
  TransactionFilterArguments filter;
  std::vector<std::string> transactions;
};

int run_undo(const UndoArguments& arguments) {
  const TransactionFilterArguments& filter = arguments.filter;
  if (arguments.transactions.empty() && filter.window.from.empty()) {
    throw UsageError("say what to undo, with --transaction ID or --from POINT");
  }
  UndoRequest request{
      .logins = filter.logins, .tables = filter.tables, .operations = filter.operations()};
  for (const std::string& id : arguments.transactions) {
    request.transactions.push_back(parse_transaction_id(id));
  }
  Source source(arguments.input.apply(), console());
  request.range = source.resolve(filter.window);
  write_undo_script(source, request, print);
  return 0;
}

}  // namespace

void add_undo_command(Command& program) {
  Command command = program.subcommand("undo", "Write T-SQL that reverses transactions",
                                       "trnkit undo backups/ --transaction 0000:000004d2");
  const auto arguments = std::make_shared<UndoArguments>();
  arguments->input.declare(command);
  command.option("--transaction", "ID", arguments->transactions,
                 "As `transactions` lists it; repeats");
  arguments->filter.declare(command);
  command.action([arguments] { return run_undo(*arguments); });
}

}  // namespace trnkit
