#include "testdata/storage/layout.hpp"

#include <algorithm>

#include <absl/container/inlined_vector.h>

#include "format/row.hpp"

namespace trnkit::testdata {
namespace {

constexpr i32 kUnclaimedId = 0x10000;
constexpr i32 kFirstDroppedId = 0x04000000;

using VariableCells = absl::InlinedVector<StoredCell, 8>;

// Trailing columns that are NULL or empty are left out.
void append_variable_part(Bytes& out, VariableCells& cells, Bytes sparse_vector) {
  while (!cells.empty() && cells.back().bytes.empty()) {
    cells.pop_back();
  }
  if (!sparse_vector.empty()) {
    cells.push_back({std::move(sparse_vector), false, true});
  }
  if (cells.empty()) {
    return;
  }
  out[0] = static_cast<char>(out[0] | plain_row::kHasVariablePart);
  append<u16>(out, cells.size());
  size_t end = out.size() + 2 * cells.size();
  for (const StoredCell& cell : cells) {
    end += cell.bytes.size();
    append<u16>(out, end | (cell.is_pointer ? plain_row::kComplex : 0));
  }
  out.reserve(end + version_tag::kSize);
  for (const StoredCell& cell : cells) {
    out += cell.bytes;
  }
}

}  // namespace

Layout::Layout(Form form)
    : form_(form), fixed_end_(form == Form::index ? 1 : plain_row::kHeaderSize) {}

void Layout::add(PhysicalColumn column) {
  column.number = static_cast<i32>(columns.size() + 1);
  column.null_bit = column.sparse ? 0 : ++null_bits_;
  column.bit_position = 0;
  const size_t width = fixed_width(column.type);
  if (column.sparse) {
    column.offset = 0;
  } else if (form_ == Form::compressed) {
    column.offset = static_cast<i16>(-column.null_bit);
  } else if (width == 0 || column.id == PhysicalColumn::kUniquifier ||
             (form_ == Form::vardecimal && is_decimal(column.type))) {
    column.offset = static_cast<i16>(-++variable_columns_);
  } else if (column.type.id == SqlType::bit) {
    bit_offset_ = static_cast<i16>(bits_ % 8 == 0 ? fixed_end_++ : bit_offset_);
    column.offset = bit_offset_;
    column.bit_position = bits_++ % 8;
  } else {
    column.offset = static_cast<i16>(fixed_end_);
    fixed_end_ += width;
  }
  columns.push_back(std::move(column));
}

void Layout::drop(PhysicalColumn& column) {
  column.id = kFirstDroppedId + column.number;
  column.dropped = true;
  column.source.reset();
}

PhysicalColumn& Layout::live_column(i32 id) {
  return *std::ranges::find(columns, id, &PhysicalColumn::id);
}

bool Layout::add_successor(i32 id, const ColumnType& type) {
  PhysicalColumn successor = live_column(id);
  const bool same_bytes =
      type.id == successor.type.id && fixed_width(type) == 0 && !successor.sparse &&
      successor.stored_default.is_null &&
      (type.length == ColumnType::kMax) == (successor.type.length == ColumnType::kMax);
  successor.id = kUnclaimedId;
  successor.type = type;
  successor.stored_default = {};
  if (same_bytes) {
    successor.number = static_cast<i32>(columns.size() + 1);
    columns.push_back(successor);
  } else {
    add(successor);
  }
  return same_bytes;
}

void Layout::promote_successor(i32 id) {
  drop(live_column(id));
  columns.back().id = id;
}

Bytes Layout::encode(std::span<const StoredCell> cells) const {
  if (form_ == Form::compressed) {
    return encode_compressed(cells);
  }
  Bytes out(fixed_end_, '\0');
  const RecordKind kind = form_ == Form::index ? RecordKind::index : RecordKind::row;
  set(out, plain_row::kStatusA,
      plain_row::kHasNullBitmap | static_cast<u8>(kind) << plain_row::kKindShift);
  if (form_ != Form::index) {
    set(out, plain_row::kFixedEnd, fixed_end_);
  }
  append<u16>(out, null_bits_);
  out.append((null_bits_ + 7) / 8, '\xff');
  VariableCells variable(variable_columns_);
  const MutableBytes bytes = writable(out);
  bool has_sparse_values = false;
  for (size_t i = 0; i < columns.size(); ++i) {
    const PhysicalColumn& column = columns[i];
    const StoredCell& cell = cells[i];
    has_sparse_values |= column.sparse && !cell.is_null;
    if (cell.is_null || column.sparse) {
      continue;
    }
    bytes[fixed_end_ + 2 + (column.null_bit - 1) / 8] &= ~(1 << (column.null_bit - 1) % 8);
    if (column.offset < 0) {
      variable[-column.offset - 1] =
          is_decimal(column.type) ? StoredCell{compress_value(column.type, cell.bytes)} : cell;
    } else if (column.type.id == SqlType::bit) {
      bytes[column.offset] |= cell.bytes[0] << column.bit_position;
    } else {
      put(bytes, column.offset, cell.bytes);
    }
  }
  if (null_bits_ % 8 != 0) {
    bytes.back() &= (1 << null_bits_ % 8) - 1;
  }
  append_variable_part(out, variable, has_sparse_values ? sparse_vector_of(cells) : Bytes());
  return out;
}

Bytes Layout::sparse_vector_of(std::span<const StoredCell> cells) const {
  Bytes ids;
  Bytes values;
  std::vector<size_t> ends;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].sparse && !cells[i].is_null) {
      append<u16>(ids, columns[i].number);
      values += cells[i].bytes;
      ends.push_back(values.size());
    }
  }
  Bytes out = bytes_of(sparse_vector::kId) + bytes_of<u16>(ends.size()) + ids;
  for (const size_t end : ends) {
    append<u16>(out, sparse_vector::kHeaderSize + 4 * ends.size() + end);
  }
  return out + values;
}

Bytes Layout::encode_compressed(std::span<const StoredCell> cells) const {
  using namespace compressed_row;
  std::vector<Bytes> values(columns.size());
  std::vector<Entry> entries(null_bits_);
  for (size_t i = 0; i < columns.size(); ++i) {
    const StoredCell& cell = cells[i];
    if (cell.is_null) {
      continue;
    }
    const bool is_true = columns[i].type.id == SqlType::bit && cell.bytes[0] != 0;
    if (!is_true && !cell.bytes.empty()) {
      values[i] = cell.is_pointer ? cell.bytes : compress_value(columns[i].type, cell.bytes);
    }
    entries[columns[i].null_bit - 1] = {values[i], is_true ? kTrueBit : kEmpty, cell.is_pointer};
  }
  Buffer out;
  append_record(out, kFormat, entries);
  return Bytes(out.chars());
}

}  // namespace trnkit::testdata
