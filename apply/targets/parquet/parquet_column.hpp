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
  };

  ParquetColumn(std::string name, const ColumnType& type, const TableFileSpec& spec);

  // Well-known binary has no SRID, and GeoParquet has one for a whole column, so it goes beside.
  static ParquetColumn srid_beside(std::string name, const ParquetColumn& spatial);

  const std::string& name() const { return name_; }
  Form form() const { return form_; }
  parquet::schema::NodePtr node() const;

  // These return about how many bytes they added.
  size_t add(const Cell& cell);
  size_t add_number(i64 number);
  size_t add_bytes(ByteView bytes);

  void write(parquet::ColumnWriter& writer);

  // Its entry in GeoParquet's metadata; nothing if it is not spatial, or holds curves or measures.
  std::optional<std::string> geo_metadata() const;

 private:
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

  BudgetedArray<i16> levels_;  // 1 for a value, 0 for NULL
  BudgetedArray<u32> lengths_;
  Buffer values_;
  bool all_wgs84_ = true;
  bool all_simple_ = true;
};

}  // namespace trnkit
