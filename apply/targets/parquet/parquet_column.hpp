// One column of a Parquet file: its type there, and its values until their row group is written.
#pragma once

#include <optional>

#include <parquet/column_writer.h>
#include <parquet/schema.h>

#include "apply/targets/files/table_file.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {

class ParquetColumn {
 public:
  enum class Form : u8 {
    boolean,
    integer,
    decimal,
    floating,
    days,
    microseconds,
    nanoseconds,
    utf8,
    bytes,
    text_form,
    variant_json,
    wkb,
    srid,
    seventh_digit,
    offset,
  };

  ParquetColumn(std::string name, const ColumnType& type, const TableFileSpec& spec);

  // The columns that go beside it, for what its logical type cannot hold: a shape's SRID, a time's
  // seventh digit, an offset from UTC. They take the same cells.
  std::vector<ParquetColumn> companions(const TableFileSpec& spec) const;

  const std::string& name() const { return name_; }

  parquet::schema::NodePtr node() const;

  // These return about how many bytes they added.
  size_t add(const Cell& cell);
  size_t add_number(i64 number);
  size_t add_bytes(ByteView bytes);

  // Sets the values so far aside for write(), which another thread may call while more are added.
  void end_row_group() { std::swap(added_, ended_); }
  void write(parquet::ColumnWriter& writer);

  // Frees the buffers, which are otherwise kept for the next row group.
  void release();

  // Its entry in GeoParquet's metadata; nothing if it is not spatial, or holds curves or measures.
  std::optional<std::string> geo_metadata() const;

  // Whether Spark refuses its logical type, and its type in Spark's own words.
  bool is_foreign_to_spark() const { return logical_->is_time() || form_ == Form::nanoseconds; }
  std::string spark_type() const;

 private:
  struct Values {
    BudgetedArray<i16> levels;  // 1 for a value, 0 for NULL
    BudgetedArray<u32> lengths;
    Buffer bytes;
  };

  void choose_time_form(const NeutralType& neutral, const std::string& fine_times);
  void append_value(ByteView bytes);
  void append_number(i128 number);
  void append_shape(ByteView bytes);
  size_t close_value(size_t start);

  std::string name_;
  ColumnType type_;
  SridChoice srid_;
  Form form_ = Form::text_form;
  parquet::Type::type physical_ = parquet::Type::BYTE_ARRAY;
  std::shared_ptr<const parquet::LogicalType> logical_;

  Values added_;
  Values ended_;
  bool all_wgs84_ = true;
  bool all_simple_ = true;
};

}  // namespace trnkit
