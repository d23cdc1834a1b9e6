// The bytes of one CSV or Parquet file, which holds rows of one version of one table.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "apply/encoders/encoder.hpp"
#include "apply/targets/files/options.hpp"
#include "base/error.hpp"

namespace trnkit {

// The three fields that start each row of a change file.
struct RowStamp {
  char op = 'I';  // I, U or D; or T, with no row, where the table was emptied
  i64 unix_microseconds = 0;
  Lsn commit;
  Lsn lsn;
  u32 seq = 0;
};

struct TableFileSpec {
  const Table& table;  // needed only while the file is being created
  bool stamped;
  const EncoderOptions& values;
  const FileOptions& files;
  std::function<void(ByteView)> write;
  Workers* workers = nullptr;  // if given, `write` may be called on one of their threads
};

// "Op", "trnkit_commit_time" and "trnkit_position", each with underscores if the table has that
// name.
std::array<std::string, 3> stamp_names(const Table& table);

// `name`, with underscores after it until no column has it in any letter case.
std::string unused_column_name(const Table& table, std::string name);

class TableFile {
 public:
  virtual ~TableFile() = default;

  // The stamp is read only in a stamped file, where no cells at all mean a row of NULLs.
  virtual void add(const RowStamp& stamp, std::span<const Cell> cells) = 0;

  // About how many bytes it holds that are not written. flush() writes them.
  virtual size_t pending() const = 0;
  virtual void flush() = 0;
  virtual void finish() = 0;
};

using TableFileFactory = std::unique_ptr<TableFile> (*)(const TableFileSpec&);

std::unique_ptr<TableFile> make_csv_file(const TableFileSpec& spec);

// Null except in the program trnkit-parquet, whose Parquet writer sets it at start-up.
TableFileFactory& parquet_file_factory();

// Throws UsageError, saying how to get Parquet, if it is null.
TableFileFactory require_parquet();

}  // namespace trnkit
