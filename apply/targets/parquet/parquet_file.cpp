// Linking this file gives a program Parquet.
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/file_writer.h>

#include "apply/background.hpp"
#include "apply/encoders/csv_row.hpp"
#include "apply/encoders/json_text.hpp"
#include "apply/encoders/position.hpp"
#include "apply/targets/parquet/parquet_column.hpp"
#include "base/json.hpp"

namespace trnkit {
namespace {

// Gathers Arrow's small writes. A failure is kept, since no exception may pass through Arrow.
class ParquetSink : public arrow::io::OutputStream {
 public:
  explicit ParquetSink(std::function<void(ByteView)> write) : write_(std::move(write)) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, i64 size) override {
    constexpr size_t kWorthWriting = size_t{256} << 10;
    const ByteView bytes(static_cast<const u8*>(data), size);
    position_ += size;
    try {
      if (failure_ || !write_) {
        return arrow::Status::OK();
      }
      if (gathered_.size() + bytes.size() < kWorthWriting) {
        gathered_.append(bytes);
      } else {
        drain();
        write_(bytes);
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    return arrow::Status::OK();
  }

  arrow::Result<i64> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void drain() {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    write_(std::exchange(gathered_, {}).view());
  }

  // Arrow ends a file when its writer is destroyed, which would make a failed one look whole.
  void abandon() { write_ = nullptr; }

 private:
  std::function<void(ByteView)> write_;
  Buffer gathered_;
  i64 position_ = 0;
  std::exception_ptr failure_;
};

class ParquetFile : public TableFile {
 public:
  explicit ParquetFile(const TableFileSpec& spec)
      : sink_(std::make_shared<ParquetSink>(spec.write)) {
    if (spec.stamped) {
      const std::array<std::string, 3> names = stamp_names(spec.table);
      columns_.emplace_back(names[0], ColumnType{SqlType::text}, spec);
      columns_.emplace_back(names[1], ColumnType{SqlType::datetime}, spec);
      columns_.emplace_back(names[2], ColumnType{SqlType::text}, spec);
    }
    for (const size_t place : shown_columns(spec.table, spec.values)) {
      const Column& column = spec.table.columns[place];
      columns_.emplace_back(column.name, column.type, spec);
      sources_.push_back(place);
      for (ParquetColumn& companion : columns_.back().companions(spec)) {
        columns_.push_back(std::move(companion));
        sources_.push_back(place);
      }
    }
    open_writer(spec);
    if (spec.workers != nullptr) {
      writing_.emplace(*spec.workers);
    }
  }

  ParquetFile(const ParquetFile&) = delete;
  ParquetFile& operator=(const ParquetFile&) = delete;
  ~ParquetFile() override {
    writing_.reset();
    sink_->abandon();
  }

  void add(const RowStamp& stamp, std::span<const Cell> cells) override {
    ParquetColumn* column = columns_.data();
    if (columns_.size() != sources_.size()) {
      std::array<char, kPositionSize> position{};
      write_position(position.data(), stamp.commit, stamp.lsn, stamp.seq);
      pending_ += column++->add_bytes(std::string_view(&stamp.op, 1));
      pending_ += column++->add_number(stamp.unix_microseconds);
      pending_ += column++->add_bytes(position);
    }
    for (const size_t source : sources_) {
      pending_ += column++->add(cells.empty() ? Cell{} : cells[source]);
    }
    if (++rows_ == kMostGroupRows || pending_ >= row_group_size_) {
      end_row_group();
    }
  }

  size_t pending() const override { return pending_; }

  void flush() override {
    end_row_group();
    if (writing_) {
      writing_->wait();
    }
    std::ranges::for_each(columns_, &ParquetColumn::release);
  }

  void finish() override {
    flush();
    describe_shapes();
    describe_for_spark();
    writer_->Close();
    sink_->drain();
  }

 private:
  static constexpr size_t kMostGroupRows = 122'880;  // DuckDB's unit of parallel work

  void end_row_group() {
    if (writing_) {
      writing_->wait();
    }
    pending_ = 0;
    if (std::exchange(rows_, 0) == 0) {
      return;
    }
    std::ranges::for_each(columns_, &ParquetColumn::end_row_group);
    writing_ ? writing_->run([this] { write_row_group(); }) : write_row_group();
  }

  void write_row_group() {
    parquet::RowGroupWriter* group = writer_->AppendRowGroup();
    for (ParquetColumn& column : columns_) {
      column.write(*group->NextColumn());
    }
    group->Close();
    sink_->drain();
  }

  void describe_shapes() {
    std::string primary;
    std::string members;
    for (const ParquetColumn& column : columns_) {
      if (const std::optional<std::string> metadata = column.geo_metadata()) {
        members += fmt::format("{}{}:{}", primary.empty() ? "" : ",", json_string(column.name()),
                               *metadata);
        primary = primary.empty() ? json_string(column.name()) : primary;
      }
    }
    if (!primary.empty()) {
      writer_->AddKeyValueMetadata(arrow::key_value_metadata(
          {"geo"}, {fmt::format(R"({{"version":"1.1.0","primary_column":{},"columns":{{{}}}}})",
                                primary, members)}));
    }
  }

  // Spark refuses a whole file for one TIME, unless the file tells it to read that as a number.
  void describe_for_spark() {
    if (std::ranges::none_of(columns_, &ParquetColumn::is_foreign_to_spark)) {
      return;
    }
    const std::string fields = json_array(columns_, [](const ParquetColumn& column) {
      return fmt::format(R"({{"name":{},"type":"{}","nullable":true,"metadata":{{}}}})",
                         json_string(column.name()), column.spark_type());
    });
    writer_->AddKeyValueMetadata(
        arrow::key_value_metadata({"org.apache.spark.sql.parquet.row.metadata"},
                                  {fmt::format(R"({{"type":"struct","fields":{}}})", fields)}));
  }

  void open_writer(const TableFileSpec& spec) {
    constexpr i64 kPageSize = 256 << 10;  // stays in the cache until it is compressed
    parquet::WriterProperties::Builder properties;
    properties.compression(parquet::Compression::SNAPPY)->disable_dictionary();
    properties.data_pagesize(kPageSize);
    properties.enable_store_decimal_as_integer()->disable_write_page_index();
    parquet::schema::NodeVector nodes;
    for (const ParquetColumn& column : columns_) {
      nodes.push_back(column.node());
    }
    // A dictionary pays for short codes; statistics of huge values would be copies of them.
    constexpr int kLongestCode = 64;
    for (const Column& column : spec.table.columns) {
      if (is_large(column.type)) {
        properties.disable_statistics(column.name);
      } else if (neutral_type(column.type).kind == Neutral::string &&
                 column.type.length <= kLongestCode) {
        properties.enable_dictionary(column.name);
      }
    }
    const auto schema = std::static_pointer_cast<parquet::schema::GroupNode>(
        parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
    writer_ = parquet::ParquetFileWriter::Open(sink_, schema, properties.build());
  }

  std::shared_ptr<ParquetSink> sink_;
  std::vector<ParquetColumn> columns_;
  std::vector<size_t> sources_;  // the cell of each column after the stamp's
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
  size_t pending_ = 0;
  size_t rows_ = 0;
  size_t row_group_size_ = std::min(size_t{32} << 20, memory_limit() / 32);
  std::optional<Background> writing_;
};

std::unique_ptr<TableFile> make_parquet_file(const TableFileSpec& spec) {
  return std::make_unique<ParquetFile>(spec);
}

[[maybe_unused]] const TableFileFactory kLinkedParquet = parquet_file_factory() = make_parquet_file;

}  // namespace
}  // namespace trnkit
