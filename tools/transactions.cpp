#include <algorithm>

#include "base/json.hpp"
#include "tools/activity_chart.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/transaction_filter.hpp"

namespace trnkit {
namespace {

struct TransactionsArguments {
  InputArguments input;
  TransactionFilterArguments filter;
  u64 min_rows = 0;
  std::string min_size = "0";
  std::string sort = "commit";
  std::optional<u64> limit;
  bool all = false;
  bool chart = false;
  bool json = false;
};

std::string counts_as_json(const OpCounts& changes) {
  return fmt::format(R"("inserts":{},"updates":{},"deletes":{},"truncates":{},"ddl":{})",
                     changes[Op::insert], changes[Op::update], changes[Op::remove],
                     changes[Op::truncate], changes[Op::ddl]);
}

std::string transaction_as_json(const TransactionSummary& transaction, const std::string& login) {
  const Commit& commit = transaction.commit;
  std::string text =
      fmt::format(R"({{"transaction":"{}","begin_lsn":"{}","commit_lsn":"{}","commit_time":"{}",)",
                  commit.transaction, commit.begin_lsn, commit.lsn, to_string(commit.time));
  if (const std::optional<double> seconds = transaction.seconds()) {
    text += fmt::format(R"("name":{},"seconds":{:.3f},"login":{},"login_sid":"{}","session":{},)",
                        json_string(transaction.name), *seconds, json_string(login),
                        sid_text(transaction.login_sid), transaction.session);
  } else {
    text += R"("name":null,"seconds":null,"login":null,"login_sid":null,"session":null,)";
  }
  if (!transaction.mark.empty()) {
    text += fmt::format(R"("mark":{},)", json_string(transaction.mark));
  }
  text += fmt::format(R"("system":{},"log_bytes":{},"estimated":{},"rows":{},{})",
                      transaction.is_system, transaction.log_bytes, transaction.estimated,
                      transaction.changes.rows(), counts_as_json(transaction.changes));
  if (transaction.estimated) {
    return text + "}\n";
  }
  std::string tables;
  for (const TableCounts& table : transaction.tables) {
    tables += fmt::format(R"({}{{"schema":{},"table":{},{}}})", tables.empty() ? "" : ",",
                          json_string(table.schema), json_string(table.table),
                          counts_as_json(table.changes));
  }
  return fmt::format("{},\"tables\":[{}]}}\n", text, tables);
}

std::string counts_in_brief(const OpCounts& changes) {
  std::string text;
  for (const auto& [op, sign] :
       {std::pair(Op::insert, '+'), {Op::update, '~'}, {Op::remove, '-'}}) {
    text += changes[op] == 0 ? "" : fmt::format(" {}{}", sign, changes[op]);
  }
  return text + (changes[Op::truncate] != 0 ? " truncate" : "") +
         (changes[Op::ddl] != 0 ? " ddl" : "");
}

template <class... Cells>
std::string transaction_table_row(const Cells&... cells) {
  std::string row = fmt::format("{:<13}  {:<29}  {:<22}  {:>8}  {:<12}  {:<16}  {}", cells...);
  row.erase(row.find_last_not_of(' ') + 1);
  return row + '\n';
}

std::string transaction_as_row(const TransactionSummary& transaction, const std::string& login) {
  std::string changes;
  for (const TableCounts& table : transaction.tables) {
    changes += fmt::format("{}{}.{}{}", changes.empty() ? "" : ", ", table.schema, table.table,
                           counts_in_brief(table.changes));
  }
  if (transaction.estimated && transaction.changes.rows() != 0) {
    changes = "about" + counts_in_brief(transaction.changes);
  }
  if (!transaction.mark.empty()) {
    changes += fmt::format("{}mark:{}", changes.empty() ? "" : ", ", transaction.mark);
  }
  const std::optional<double> seconds = transaction.seconds();
  return transaction_table_row(
      to_string(transaction.commit.transaction), to_string(transaction.commit.time),
      to_string(transaction.commit.lsn), seconds ? fmt::format("{:.3f}", *seconds) : "?",
      printable(login), printable(transaction.name), printable(changes));
}

// Prints transactions as they come, or keeps the greatest for the end.
class TransactionList {
 public:
  TransactionList(const TransactionsArguments& arguments, LoginNames& logins)
      : arguments_(arguments), logins_(logins), room_(arguments.limit.value_or(~u64{0})) {}

  void add(TransactionSummary& transaction) {
    if (arguments_.sort == "commit") {
      return show(transaction);
    }
    kept_.push_back(std::move(transaction));
    if (kept_.size() / 2 > room_) {
      keep_greatest();
    }
  }

  void finish() {
    keep_greatest();
    for (const TransactionSummary& transaction : kept_) {
      show(transaction);
    }
    print(text_);
  }

 private:
  static constexpr size_t kPrintedAtOnce = 1 << 16;

  void keep_greatest() {
    std::ranges::stable_sort(kept_, std::greater(), [&](const TransactionSummary& transaction) {
      if (arguments_.sort == "duration") {
        return transaction.seconds().value_or(-1);
      }
      return static_cast<double>(arguments_.sort == "rows" ? transaction.changes.rows()
                                                           : transaction.log_bytes);
    });
    kept_.resize(std::min<u64>(kept_.size(), room_));
  }

  void show(const TransactionSummary& transaction) {
    if (room_ == 0) {
      return;
    }
    --room_;
    if (!arguments_.json && !std::exchange(has_heading_, true)) {
      text_ = transaction_table_row("TRANSACTION", "COMMITTED", "COMMIT LSN", "SECONDS", "LOGIN",
                                    "NAME", "CHANGES");
    }
    const std::string& login = logins_.name_of(transaction.login_sid);
    text_ += arguments_.json ? transaction_as_json(transaction, login)
                             : transaction_as_row(transaction, login);
    if (text_.size() > kPrintedAtOnce) {
      print(std::exchange(text_, {}));
    }
  }

  const TransactionsArguments& arguments_;
  LoginNames& logins_;
  u64 room_;
  std::vector<TransactionSummary> kept_;
  std::string text_;
  bool has_heading_ = false;
};

int run_transactions(const TransactionsArguments& arguments) {
  const TransactionFilterArguments& filter = arguments.filter;
  const std::vector<Op> operations = filter.operations();
  const size_t min_size = parse_size(arguments.min_size);
  if (arguments.chart && arguments.json) {
    throw UsageError("--chart and --json exclude each other");
  }
  Source source(arguments.input.apply(), console());
  LoginNames logins(source);
  const auto is_wanted = [&](const TransactionSummary& transaction) {
    const auto occurs = [&](Op op) { return transaction.changes[op] != 0; };
    return (arguments.all || !transaction.is_system) &&
           transaction.changes.rows() >= arguments.min_rows && transaction.log_bytes >= min_size &&
           (filter.tables.empty() || !transaction.tables.empty()) &&
           (operations.empty() || std::ranges::any_of(operations, occurs)) &&
           (filter.logins.empty() || logins.is_one_of(transaction.login_sid, filter.logins));
  };
  TransactionList list(arguments, logins);
  ActivityChart chart;
  const auto finish = [&] { arguments.chart ? print(chart.draw()) : list.finish(); };
  const CommitRange range = source.resolve(filter.window);
  const bool needs_base = std::ranges::any_of(operations, [](Op op) { return op >= Op::truncate; });
  const std::vector<std::string> tables =
      filter.tables.empty() && needs_base ? std::vector<std::string>{kEveryTable} : filter.tables;
  bool found = false;
  try {
    list_transactions(source, range, tables, [&](TransactionSummary& transaction) {
      if (is_wanted(transaction)) {
        found = true;
        arguments.chart ? chart.add(transaction) : list.add(transaction);
      }
    });
  } catch (const InputError&) {
    finish();
    throw;
  }
  finish();
  if (!found && !arguments.chart && !arguments.json) {
    console().say("", "no transaction passes the filters");
  }
  return 0;
}

}  // namespace

void add_transactions_command(Command& program) {
  Command command =
      program.subcommand("transactions", "List committed transactions, or chart their rows",
                         "trnkit transactions backups/ --operation delete --sort rows --limit 5");
  const auto arguments = std::make_shared<TransactionsArguments>();
  arguments->input.declare(command);
  arguments->filter.declare(command);
  command.option("--min-rows", "N", arguments->min_rows, "Only those that changed so many rows");
  command.option("--min-size", "SIZE", arguments->min_size, "Only those that wrote so much log");
  command.choice("--sort", arguments->sort, {"commit", "rows", "duration", "size"},
                 "In commit order, or the greatest first");
  command.option("--limit", "N", arguments->limit, "Print only the first N");
  command.flag("--all", arguments->all, "Include system transactions, such as page splits");
  command.flag("--chart", arguments->chart, "Draw inserts, updates and deletes over time");
  command.flag("--json", arguments->json, "Print JSON");
  command.action([arguments] { return run_transactions(*arguments); });
}

}  // namespace trnkit
