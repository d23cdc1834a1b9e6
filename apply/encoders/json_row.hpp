// Rows as JSON objects, by a plan that is made once for each version of a table.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "apply/encoders/json_text.hpp"
#include "logparse/catalog/table.hpp"
#include "logparse/rows/row.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

// How a value is written.
enum class JsonForm : u8 {
  boolean,
  integer,
  floating,
  decimal_string,
  decimal_number,
  decimal_bytes,  // base64 of the unscaled number, big-endian
  date_time_string,
  utc_string,
  days,  // since 1970, like the next three; a time counts from midnight
  milliseconds,
  microseconds,
  nanoseconds,
  guid,
  narrow_text,
  utf16_text,
  base64,
  text_form,  // append_text, as a string
  number_array,
  typed_variant,   // {"type":"int","value":5}
  labelled_bytes,  // {"undecoded":"json","base64":"..."}
};

JsonForm native_json_form(const ColumnType& type);

struct JsonStyle {
  std::function<JsonForm(const ColumnType&)> form = native_json_form;
  SridChoice srid;

  // Stands for text and bytes that a row lacks. Other values, and all if this is empty, are left
  // out.
  std::string placeholder;
};

class JsonRowPlan {
 public:
  JsonRowPlan(const Table& table, const JsonStyle& style);

  // Only these columns.
  JsonRowPlan(const Table& table, const JsonStyle& style, std::span<const size_t> columns);

  // False if a cell is not whole: unavailable, omitted or cut. Thread-safe.
  bool append(Buffer& out, std::span<const Cell> cells, Buffer& scratch) const;

 private:
  struct Member {
    Literal key;  // with the comma before it
    size_t column;
    ColumnType type;
    JsonForm form;
    std::string placeholder;
  };

  struct Row;

  char* write_unusual(char* at, const Member& member, Row& row) const;

  std::vector<Member> members_;
  size_t space_ = 2;  // for the row, but for its values of unbounded length
  SridChoice srid_;
};

// One value as trnkit's own JSON has it.
std::string native_json_value(const ColumnType& type, ByteView bytes, SridChoice srid);

// Appends `,"cut":["a"]` and the like for the columns that are not whole in either image.
void append_incomplete_columns(Buffer& out, const Table& table, std::span<const Cell> before,
                               std::span<const Cell> after);

}  // namespace trnkit
