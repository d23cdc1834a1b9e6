#include "apply/targets/files/table_file.hpp"

#include <algorithm>

#include <absl/strings/match.h>

#include "apply/encoders/csv_row.hpp"
#include "apply/encoders/position.hpp"

namespace trnkit {
namespace {

class CsvFile : public TableFile {
 public:
  explicit CsvFile(const TableFileSpec& spec)
      : plan_(spec.table, CsvReader::program, spec.values),
        nulls_(spec.table.columns.size()),
        stamped_(spec.stamped),
        write_(spec.write) {
    if (!spec.files.csv_header) {
      return;
    }
    for (const std::string& name : stamp_names(spec.table)) {
      text_.append(stamped_ ? name + "," : "");
    }
    plan_.append_names(text_);
    text_.push_back('\n');
  }

  void add(const RowStamp& stamp, std::span<const Cell> cells) override {
    constexpr size_t kWorthWriting = size_t{256} << 10;
    if (stamped_) {
      char* at = text_.room(kUtcTimeSize + kPositionSize + 4);
      *at++ = stamp.op;
      *at++ = ',';
      at = write_utc_time(at, stamp.unix_microseconds, ' ');
      *at++ = ',';
      at = write_position(at, stamp.commit, stamp.lsn, stamp.seq);
      *at++ = ',';
      text_.advance_to(at);
    }
    plan_.append(text_, cells.empty() ? nulls_ : cells, scratch_);
    text_.push_back('\n');
    if (text_.size() >= kWorthWriting) {
      write_(text_.view());
      text_.clear();
    }
  }

  size_t pending() const override { return text_.size(); }

  void flush() override {
    write_(std::exchange(text_, {}).view());
    scratch_ = {};
  }

  void finish() override { flush(); }

 private:
  CsvRowPlan plan_;
  std::vector<Cell> nulls_;
  bool stamped_;
  std::function<void(ByteView)> write_;
  Buffer text_;
  Buffer scratch_;
};

}  // namespace

std::string unused_column_name(const Table& table, std::string name) {
  const auto is_named = [&](const Column& column) {
    return absl::EqualsIgnoreCase(column.name, name);
  };
  while (std::any_of(table.columns.begin(), table.columns.end(), is_named)) {
    name += '_';
  }
  return name;
}

std::array<std::string, 3> stamp_names(const Table& table) {
  return {unused_column_name(table, "Op"), unused_column_name(table, "trnkit_commit_time"),
          unused_column_name(table, "trnkit_position")};
}

std::unique_ptr<TableFile> make_csv_file(const TableFileSpec& spec) {
  return std::make_unique<CsvFile>(spec);
}

TableFileFactory& parquet_file_factory() {
  static TableFileFactory factory = nullptr;
  return factory;
}

TableFileFactory require_parquet() {
  if (parquet_file_factory() == nullptr) {
    throw UsageError(
        "Parquet needs the program trnkit-parquet beside trnkit, which is built where Apache Arrow "
        "is found: run `scripts/install-packages parquet`, then scripts/build");
  }
  return parquet_file_factory();
}

}  // namespace trnkit
