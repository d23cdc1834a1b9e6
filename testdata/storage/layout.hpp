// Where a rowset keeps its columns, and the records that follow from that.
#pragma once

#include <span>
#include <vector>

#include "testdata/values/encode.hpp"

namespace trnkit::testdata {

struct PhysicalColumn {
  static constexpr i32 kUniquifier = 0;
  static constexpr i32 kRowAddress = -1;  // in an index on a heap

  i32 id = 0;  // of the table's column
  ColumnType type;
  bool nullable = true;
  bool sparse = false;
  i16 key_ordinal = 0;
  Datum stored_default;          // as a sql_variant
  std::optional<size_t> source;  // its place in a Row; none if it is dropped or hidden

  // Set by the layout.
  i32 number = 0;
  i16 offset = 0;
  u16 null_bit = 0;
  u8 bit_position = 0;
  bool dropped = false;
};

// A plain value, or a pointer to one.
struct StoredCell {
  Bytes bytes;
  bool is_null = true;
  bool is_pointer = false;
};

class Layout {
 public:
  enum class Form : u8 { plain, vardecimal, compressed, index };

  Layout() : Layout(Form::plain) {}
  explicit Layout(Form form);

  void add(PhysicalColumn column);
  void drop(PhysicalColumn& column);

  // ALTER COLUMN adds a column of the new type, which then takes over the old one's id. The first
  // returns true if the two share their bytes, so that rows need no rewriting in between.
  bool add_successor(i32 id, const ColumnType& type);
  void promote_successor(i32 id);

  PhysicalColumn& live_column(i32 id);
  u16 fixed_length() const { return fixed_end_; }

  // There is one cell for each column. The record has no version tag and no padding.
  Bytes encode(std::span<const StoredCell> cells) const;

  std::vector<PhysicalColumn> columns;

 private:
  Bytes encode_compressed(std::span<const StoredCell> cells) const;
  Bytes sparse_vector_of(std::span<const StoredCell> cells) const;

  Form form_;
  u16 fixed_end_;
  u16 variable_columns_ = 0;
  u16 null_bits_ = 0;
  i16 bit_offset_ = 0;
  u8 bits_ = 0;
};

}  // namespace trnkit::testdata
