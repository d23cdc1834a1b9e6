// From the bytes of a record to one cell for each column.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.hpp"
#include "format/compressed_row.hpp"
#include "logparse/rows/column_type.hpp"

namespace trnkit {

// Where the records of one rowset keep a column.
struct StoredColumn {
  ColumnType type;
  i16 offset = 0;    // positive: from the record's start; -k: the kth variable column
  u16 null_bit = 0;  // from 1
  u8 bit_position = 0;
  u16 sparse_id = 0;  // non-zero for a sparse column: its id in the sparse vector

  // The value, in its plain encoding, in records written before the column was added.
  std::optional<std::string> stored_default;

  friend bool operator==(const StoredColumn&, const StoredColumn&) = default;
};

// Immutable. Its columns are those of its table, in the same order.
class RowLayout {
 public:
  // `physical_columns` counts all that a record can hold, dropped and hidden ones too. A record
  // with more does not belong to this layout. `has_sparse_vector` includes dropped columns as well.
  RowLayout(std::vector<StoredColumn> columns, size_t physical_columns, bool has_sparse_vector);

  const std::vector<StoredColumn>& columns() const { return columns_; }

 private:
  friend class RowDecoder;

  // How a plain record holds a column, worked out once.
  enum class Form : u8 { fixed, bit, variable, variable_of_fixed_type, sparse };
  struct Place {
    Form form;
    u8 bit_position;
    u16 null_bit;
    u16 at;  // the offset, or the number of the variable column from 0
    u16 width;
    u16 column;
    u16 null_byte;
    u8 null_mask;  // 0 if it has no null bit
  };

  std::vector<StoredColumn> columns_;
  std::vector<Place> places_;

  // The same places by form, if those three are all that it has.
  bool has_usual_forms_ = false;
  std::vector<Place> fixed_places_;
  std::vector<Place> bit_places_;
  std::vector<Place> variable_places_;
  size_t end_of_fixed_places_ = 0;
  size_t last_null_bit_ = 1;

  std::vector<std::pair<u16, u16>> sparse_columns_;  // sparse id and column, sorted
  size_t fixed_size_ = 0;                            // of all columns of fixed width
  size_t physical_columns_;
  bool has_sparse_vector_;
};

enum class CellState : u8 {
  value,
  null,
  unavailable,  // the input does not hold it
  omitted,      // a large value that the user asked to leave out
  cut,          // the start of a large value that the user asked to limit
};

// One value. Whatever the record's format, the bytes are in the type's plain encoding, and for a
// type of fixed width they have that width. A bit is one byte, 0 or 1.
struct Cell {
  ByteView bytes;
  CellState state = CellState::null;
};

// A row that needs nothing but its layout to be decoded.
struct RowImage {
  // Plain or row-compressed. If empty, columns that are not attached are unavailable.
  ByteView record;

  // Cells that take the place of what the record says, above all values that lie off the row.
  ByteView attached;

  bool empty() const { return record.empty() && attached.empty(); }
};

// Adds a cell to RowImage::attached: open it, append its bytes to `out`, and close it.
size_t open_attachment(Buffer& out, size_t column);
void close_attachment(Buffer& out, size_t opened, CellState state);

struct OffRowPointer {
  size_t column;
  ByteView pointer;
};

// Holds scratch space, so each thread needs its own.
class RowDecoder {
 public:
  // The cells last until the next call. Throws InputError for a malformed record, and for a value
  // that lies off the row and is not attached.
  std::span<const Cell> decode(const RowLayout& layout, const RowImage& image) {
    if (!image.attached.empty() || !read_usual(layout, image.record)) [[unlikely]] {
      read_any(layout, image);
    }
    return cells_;
  }

  // The columns of a record whose values lie off the row. They last until the next call.
  std::span<const OffRowPointer> off_row_pointers(const RowLayout& layout, ByteView record);

 private:
  struct PlainRecord;

  // False unless it is a plain row that holds every column itself, as most do.
  bool read_usual(const RowLayout& layout, ByteView record);
  void read_any(const RowLayout& layout, const RowImage& image);

  // These fill cells_, and list in pointers_ the columns that they could not fill.
  void read(const RowLayout& layout, ByteView record);
  void read_plain(const RowLayout& layout, ByteView record);
  void read_sparse(const RowLayout& layout, ByteView vector);
  void read_compressed(const RowLayout& layout, ByteView record);
  Cell restored(const RowLayout& layout, size_t column, ByteView bytes);
  Cell absent(const RowLayout& layout, size_t column);
  Cell off_row(size_t column, ByteView pointer);

  void attach(ByteView attached);

  std::vector<Cell> cells_;
  std::vector<compressed_row::Entry> entries_;
  u8* unused_scratch_ = nullptr;
  std::vector<OffRowPointer> pointers_;
  Buffer scratch_;
};

}  // namespace trnkit
