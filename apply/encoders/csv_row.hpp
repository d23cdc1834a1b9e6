// Rows as the fields of RFC 4180. NULL is an empty field, and empty text is "".
#pragma once

#include <span>
#include <vector>

#include "apply/encoders/encoder.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/row.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

enum class CsvReader : u8 {
  program,  // values are exact; bytes are \x and hex digits, as PostgreSQL's COPY reads them
  person,   // text that a spreadsheet would run as a formula gets an apostrophe before it
};

class CsvRowPlan {
 public:
  CsvRowPlan(const Table& table, CsvReader reader, const EncoderOptions& options);

  // These write no line end.
  void append_names(Buffer& out) const;
  void append(Buffer& out, std::span<const Cell> cells, Buffer& scratch) const;

 private:
  struct Field {
    size_t column;
    std::string name;
    ColumnType type;
    Neutral kind;
  };

  void append_value(Buffer& out, const Field& field, ByteView bytes, Buffer& scratch) const;
  void append_quoted(Buffer& out, std::string_view text) const;

  std::vector<Field> fields_;
  CsvReader reader_;
  SridChoice srid_;
};

// The places of the columns that a format with fixed columns shows.
std::vector<size_t> shown_columns(const Table& table, const EncoderOptions& options);

// Formats with fixed columns cannot leave a value out, and NULL would be a wrong one. Throws.
[[noreturn]] void refuse_missing_value(const std::string& column, CellState state);

}  // namespace trnkit
