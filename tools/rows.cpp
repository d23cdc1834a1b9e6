#include <unistd.h>

#include "apply/encoders/encoder.hpp"
#include "apply/targets/files/export.hpp"
#include "base/error.hpp"
#include "tools/commands.hpp"
#include "tools/common_options.hpp"
#include "tools/console.hpp"
#include "tools/output_options.hpp"
#include "tools/parquet_program.hpp"
#include "tools/salvage_report.hpp"

namespace trnkit {
namespace {

struct RowsArguments {
  InputArguments input;
  DecodeArguments decode;
  OutputArguments output;
  FileOptions files;
  Window window;
  bool salvage = false;
};

void write_lines(const TableScan& scan, const Encoder& encoder, Workers& workers, Output& output) {
  size_t taken = 0;
  const auto next_part = [&] {
    console().progress("reading rows", taken, scan.parts());
    return taken < scan.parts() ? std::optional(taken++) : std::nullopt;
  };
  output.write(encoder.prologue().view());
  run_ordered(
      workers, next_part, [&](size_t part) { return encoder.encode(scan.read(part)); },
      [&](const Buffer& text) { output.write(text.view()); });
  output.write(encoder.epilogue().view());
}

const Table& only_table_of(const Snapshot& snapshot) {
  const std::vector<const Table*>& tables = snapshot.tables();
  if (tables.empty()) {
    throw UsageError(
        "no table is selected at {}; if it was dropped or renamed, give an earlier --until",
        snapshot.cut());
  }
  if (tables.size() > 1) {
    throw UsageError("rows prints one table, but --table names {}, such as {} and {}",
                     tables.size(), tables[0]->qualified_name(), tables[1]->qualified_name());
  }
  return *tables.front();
}

int run_rows(const RowsArguments& arguments) {
  const std::string& format = arguments.output.format();
  if (format == "parquet") {
    if (arguments.output.is_standard() && isatty(STDOUT_FILENO) != 0) {
      throw UsageError("Parquet is not text; name a file with --output");
    }
    hand_over_to_parquet();
  }
  Source source(arguments.input.apply(), console());
  const DecodeOptions decode = arguments.decode.options();
  const EncoderOptions options = arguments.output.options(source, decode);
  Output output(arguments.output.path(), source.services().workers);
  const std::optional<Lsn> cut = source.resolve(arguments.window).end;
  const auto salvage = arguments.salvage ? std::make_unique<Salvage>(source, decode) : nullptr;
  Snapshot snapshot = salvage ? salvage->snapshot(cut) : source.snapshot(cut, decode);
  if (salvage && snapshot.tables().empty() && !salvage->losses().empty()) {
    end_salvage(salvage->losses());
  }
  const Table& table = only_table_of(snapshot);
  const std::unique_ptr<TableScan> scan =
      salvage ? salvage->scan(snapshot, table) : snapshot.scan(table);
  if (format == "parquet") {
    const auto write = [&](ByteView bytes) { output.write(bytes); };
    export_table(*scan, require_parquet(),
                 {table, false, options, arguments.files, write, &source.services().workers},
                 source.services());
  } else {
    write_lines(*scan, *make_row_encoder(format, table, options), source.services().workers,
                output);
  }
  output.finish();
  if (salvage) {
    end_salvage(salvage->losses());
  }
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
  declare_salvage(command, arguments->salvage);
  declare_until(command, arguments->window);
  arguments->output.declare(command, {"json", "csv", "parquet", "debezium", "dms"});
  declare_fine_times(command, arguments->files);
  command.action([arguments] { return run_rows(*arguments); });
}

}  // namespace trnkit
