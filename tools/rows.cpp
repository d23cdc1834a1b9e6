#include "apply/encoders/encoder.hpp"
#include "base/error.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"

namespace trnkit {
namespace {

struct RowsArguments {
  InputArguments input;
  DecodeArguments decode;
  Window window;
};

int run_rows(const RowsArguments& arguments) {
  Source source(arguments.input.apply(), console());
  Snapshot snapshot =
      source.snapshot(source.resolve(arguments.window).end, arguments.decode.options());
  if (snapshot.tables().size() != 1) {
    throw UsageError("rows prints one table, but --table names {} at {}", snapshot.tables().size(),
                     snapshot.cut());
  }
  const Table& table = *snapshot.tables().front();
  const std::unique_ptr<TableScan> scan = snapshot.scan(table);
  const std::unique_ptr<Encoder> encoder = make_row_encoder("json", table, {});
  size_t taken = 0;
  const auto next_part = [&] {
    console().progress("reading rows", taken, scan->parts());
    return taken < scan->parts() ? std::optional(taken++) : std::nullopt;
  };
  print(encoder->prologue());
  run_ordered(
      source.services().workers, next_part,
      [&](size_t part) { return encoder->encode(scan->read(part)); }, print);
  print(encoder->epilogue());
  return 0;
}

}  // namespace

void add_rows_command(Command& program) {
  Command command =
      program.subcommand("rows", "Print a table's committed rows as of any moment",
                         "trnkit rows backups/ --table sales.Orders --until '2026-03-14 13:45'");
  const auto arguments = std::make_shared<RowsArguments>();
  arguments->input.declare(command);
  arguments->decode.declare(command);
  command.set_required("--table", true);
  declare_until(command, arguments->window);
  command.action([arguments] { return run_rows(*arguments); });
}

}  // namespace trnkit
