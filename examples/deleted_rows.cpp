// Prints every row that was deleted, with the time and LSN of its commit.
//
//   deleted_rows BACKUPS [FROM [UNTIL]]
#include <cstdio>

#include "base/error.hpp"
#include "engine/source.hpp"
#include "logparse/rows/value.hpp"

namespace {

void print_row(const trnkit::Change& change, trnkit::RowDecoder& decoder) {
  const auto cells = decoder.decode(*change.layout, change.before);
  for (size_t i = 0; i < cells.size(); ++i) {
    const trnkit::Column& column = change.table->columns[i];
    const bool is_null = cells[i].state == trnkit::CellState::null;
    fmt::print(" {}={}", column.name, is_null ? "NULL" : to_text(column.type, cells[i].bytes));
  }
  fmt::print("\n");
}

void print_deleted_rows(const std::string& path, const trnkit::Window& window) {
  trnkit::Observer silent;
  trnkit::Source source({.paths = {path}}, silent);
  trnkit::ChangeStream stream = source.changes(source.resolve(window), {});
  trnkit::RowDecoder decoder;
  while (const std::optional<trnkit::ChangeBatch> batch = stream.next()) {
    for (const trnkit::Change& change : batch->changes) {
      if (change.op == trnkit::Op::remove) {
        const trnkit::Commit& commit = batch->commits[change.commit];
        fmt::print("deleted {} {} {}.{}:", to_string(commit.time), commit.lsn, change.table->schema,
                   change.table->name);
        print_row(change, decoder);
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: deleted_rows BACKUPS [FROM [UNTIL]]\n", stderr);
    return 2;
  }
  try {
    print_deleted_rows(argv[1], {argc > 2 ? argv[2] : "", argc > 3 ? argv[3] : ""});
  } catch (const trnkit::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return error.exit_status();
  }
}
