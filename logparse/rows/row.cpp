#include "logparse/rows/row.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/row.hpp"
#include "logparse/rows/compressed_value.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/text.hpp"

namespace trnkit {
namespace {

// RowImage::attached is a run of these headers, each followed by its bytes.
namespace attachment {
constexpr Field<u32> kLength{0};
constexpr Field<u16> kColumn{4};
constexpr Field<CellState> kState{6};
constexpr size_t kSize = 7;
}  // namespace attachment

// Marks, only until decode() returns, a cell whose value must be attached.
constexpr auto kAwaitsAttachment = static_cast<CellState>(0xff);

Cell bit_cell(bool set) {
  static constexpr u8 kBits[] = {0, 1};
  return {{&kBits[set ? 1 : 0], 1}, CellState::value};
}

[[noreturn]] void throw_too_many_columns(size_t stored, size_t known) {
  throw InputError("a record has {} columns, but its table's schema has {}", stored, known);
}

[[noreturn]] void throw_not_a_row(RecordKind kind) {
  throw InputError("a record of kind {} stands where a row should", static_cast<int>(kind));
}

[[noreturn]] void throw_no_back_pointer() {
  throw InputError("a forwarded row lacks its back pointer");
}

bool holds_row(RecordKind kind) {
  return kind == RecordKind::row || kind == RecordKind::forwarded || kind == RecordKind::ghost_row;
}

}  // namespace

// The parts of a plain record, whose bounds are checked.
struct RowDecoder::PlainRecord {
  [[gnu::always_inline]] explicit PlainRecord(ByteView record)
      : bytes(record), fixed(record.first(record[plain_row::kFixedEnd])) {
    const u8 status = record[plain_row::kStatusA];
    size_t at = fixed.size();
    if ((status & plain_row::kHasNullBitmap) != 0) {
      columns = record.get<u16>(at);
      null_bitmap = record.sub(at + 2, (columns + 7) / 8).data();
      at += 2 + (columns + 7) / 8;
    }
    if ((status & plain_row::kHasVariablePart) != 0) {
      variables = record.get<u16>(at);
      ends = record.sub(at + 2, 2 * variables).data();
      first_start = at + 2 + 2 * variables;
    }
    const bool has_back_pointer = record_kind(record) == RecordKind::forwarded ||
                                  (record[plain_row::kStatusB] & plain_row::kGhostOfForwarded) != 0;
    if (has_back_pointer && take_last(plain_row::kBackPointerId).empty()) {
      throw_no_back_pointer();
    }
  }

  bool is_null(const RowLayout::Place& place) const {
    return (null_bitmap[place.null_byte] & place.null_mask) != 0;
  }

  Cell bit(const RowLayout::Place& place) const {
    return bit_cell((fixed[place.at] >> place.bit_position & 1) != 0);
  }

  u16 stated_end(size_t variable) const { return Wire<u16>::load(ends + 2 * variable); }
  bool is_complex(size_t variable) const {
    return variable < variables && (stated_end(variable) & plain_row::kComplex) != 0;
  }

  // Trailing values that are empty are left out of a record.
  [[gnu::always_inline]] ByteView variable(size_t number) const {
    if (number >= variables) {
      return {bytes.data(), 0};
    }
    const size_t start =
        number == 0 ? first_start : stated_end(number - 1) & plain_row::kOffsetMask;
    return bytes.sub(start, (stated_end(number) & plain_row::kOffsetMask) - start);
  }

  // Removes the last variable entry if it is a structure with this id, and no column.
  [[gnu::always_inline]] ByteView take_last(u16 id) {
    if (variables == 0 || !is_complex(variables - 1)) {
      return {};
    }
    const ByteView last = variable(variables - 1);
    if (last[plain_row::kComplexId] != id) {
      return {};
    }
    --variables;
    return last;
  }

  ByteView bytes;
  ByteView fixed;
  const u8* null_bitmap = nullptr;
  const u8* ends = nullptr;
  size_t columns = 0;
  size_t variables = 0;
  size_t first_start = 0;
};

RowLayout::RowLayout(std::vector<StoredColumn> columns, size_t physical_columns,
                     bool has_sparse_vector)
    : columns_(std::move(columns)),
      physical_columns_(physical_columns),
      has_sparse_vector_(has_sparse_vector) {
  has_usual_forms_ = !has_sparse_vector;
  for (const StoredColumn& column : columns_) {
    const auto width = static_cast<u16>(fixed_width(column.type));
    Place place{
        Form::fixed,     static_cast<u8>(column.bit_position % 8),
        column.null_bit, static_cast<u16>(column.offset < 0 ? -column.offset - 1 : column.offset),
        width,           static_cast<u16>(places_.size())};
    if (column.sparse_id != 0) {
      place.form = Form::sparse;
      place.null_bit = 0;
      sparse_columns_.emplace_back(column.sparse_id, places_.size());
    } else if (column.offset < 0) {
      place.form = width == 0 ? Form::variable : Form::variable_of_fixed_type;
    } else if (column.type.id == SqlType::bit) {
      place.form = Form::bit;
    }
    if (place.null_bit != 0) {
      place.null_byte = (place.null_bit - 1) / 8;
      place.null_mask = 1 << (place.null_bit - 1) % 8;
      last_null_bit_ = std::max<size_t>(last_null_bit_, place.null_bit);
    }
    if (place.form == Form::variable) {
      variable_places_.push_back(place);
    } else if (place.form == Form::fixed || place.form == Form::bit) {
      (place.form == Form::fixed ? fixed_places_ : bit_places_).push_back(place);
      end_of_fixed_places_ = std::max<size_t>(end_of_fixed_places_, place.at + width);
    } else {
      has_usual_forms_ = false;
    }
    places_.push_back(place);
    fixed_size_ += width;
  }
  std::sort(sparse_columns_.begin(), sparse_columns_.end());
}

size_t open_attachment(Buffer& out, size_t column) {
  const size_t opened = out.size();
  put(out.extend(attachment::kSize), attachment::kColumn, column);
  return opened;
}

void close_attachment(Buffer& out, size_t opened, CellState state) {
  const MutableBytes header = out.bytes().subspan(opened);
  put(header, attachment::kLength, header.size() - attachment::kSize);
  put(header, attachment::kState, state);
}

bool RowDecoder::read_usual(const RowLayout& layout, ByteView record) {
  if (!layout.has_usual_forms_ || record.empty() || is_compressed(record) ||
      record_kind(record) != RecordKind::row || cells_.size() != layout.places_.size()) {
    return false;
  }
  const PlainRecord plain(record);
  if (plain.columns < layout.last_null_bit_ || plain.columns > layout.physical_columns_ ||
      plain.fixed.size() < layout.end_of_fixed_places_) {
    return false;
  }
  Cell* const cells = cells_.data();
  for (const RowLayout::Place& place : layout.fixed_places_) {
    const Cell value{{record.data() + place.at, place.width}, CellState::value};
    cells[place.column] = plain.is_null(place) ? Cell{} : value;
  }
  for (const RowLayout::Place& place : layout.bit_places_) {
    cells[place.column] = plain.is_null(place) ? Cell{} : plain.bit(place);
  }
  for (const RowLayout::Place& place : layout.variable_places_) {
    if (plain.is_complex(place.at)) {
      return false;
    }
    cells[place.column] =
        plain.is_null(place) ? Cell{} : Cell{plain.variable(place.at), CellState::value};
  }
  return true;
}

void RowDecoder::read_plain(const RowLayout& layout, ByteView record) {
  using enum RowLayout::Form;
  PlainRecord plain(record);
  if (plain.columns > layout.physical_columns_) [[unlikely]] {
    throw_too_many_columns(plain.columns, layout.physical_columns_);
  }
  const ByteView vector =
      layout.has_sparse_vector_ ? plain.take_last(sparse_vector::kId) : ByteView{};
  Cell* const cells = cells_.data();
  for (const RowLayout::Place& place : layout.places_) {
    Cell& cell = cells[place.column];
    const bool has_null_bit = place.null_bit != 0 && plain.null_bitmap != nullptr;
    if (has_null_bit && place.null_bit > plain.columns) [[unlikely]] {
      cell = absent(layout, place.column);
    } else if ((has_null_bit && plain.is_null(place)) || place.form == sparse) {
      cell = {};
    } else if (place.form == variable && !plain.is_complex(place.at)) [[likely]] {
      cell = {plain.variable(place.at), CellState::value};
    } else if (place.form == fixed) {
      cell = {plain.fixed.sub(place.at, place.width), CellState::value};
    } else if (place.form == bit) {
      cell = plain.bit(place);
    } else if (plain.is_complex(place.at)) {
      cell = off_row(place.column, plain.variable(place.at));
    } else {
      cell = restored(layout, place.column, plain.variable(place.at));
    }
  }
  if (!vector.empty()) {
    read_sparse(layout, vector);
  }
}

void RowDecoder::read(const RowLayout& layout, ByteView record) {
  if (!holds_row(record_kind(record))) [[unlikely]] {
    throw_not_a_row(record_kind(record));
  }
  pointers_.clear();
  cells_.resize(layout.places_.size());
  // Cells point into the scratch space, so it must not grow while they are filled.
  unused_scratch_ =
      reinterpret_cast<u8*>(scratch_.room(layout.fixed_size_ + kMostScsuGrowth * record.size()));
  if (is_compressed(record)) {
    read_compressed(layout, record);
  } else {
    read_plain(layout, record);
  }
}

void RowDecoder::read_any(const RowLayout& layout, const RowImage& image) {
  if (image.record.empty()) {
    pointers_.clear();
    cells_.assign(layout.places_.size(), {{}, CellState::unavailable});
  } else {
    read(layout, image.record);
  }
  if (!image.attached.empty()) {
    attach(image.attached);
  }
  for (const OffRowPointer& pointer : pointers_) {
    if (cells_[pointer.column].state == kAwaitsAttachment) {
      throw InputError("the value of column {} lies off its row and was not read",
                       pointer.column + 1);
    }
  }
}

std::span<const OffRowPointer> RowDecoder::off_row_pointers(const RowLayout& layout,
                                                            ByteView record) {
  bool possible = false;
  if (is_compressed(record)) {
    possible = (record[0] & compressed_row::kHasLongRegion) != 0 &&
               compressed_row::Reader(record).has_complex();
  } else if ((record[plain_row::kStatusA] & plain_row::kHasVariablePart) != 0) {
    const PlainRecord plain(record);
    for (size_t variable = 0; variable < plain.variables; ++variable) {
      possible |= plain.is_complex(variable);
    }
  }
  if (!possible) {
    return {};
  }
  read(layout, record);
  return pointers_;
}

void RowDecoder::read_sparse(const RowLayout& layout, ByteView vector) {
  const size_t count = vector[sparse_vector::kCount];
  const ByteView ids = vector.sub(sparse_vector::kHeaderSize, 2 * count);
  const ByteView ends = vector.sub(sparse_vector::kHeaderSize + ids.size(), 2 * count);
  size_t start = ends.end() - vector.data();
  for (size_t i = 0; i < count; ++i) {
    const u16 id = ids.get<u16>(2 * i);
    const size_t end = ends.get<u16>(2 * i) & plain_row::kOffsetMask;
    const ByteView bytes = vector.first(end).from(std::exchange(start, end));
    const auto& known = layout.sparse_columns_;
    const auto found = std::lower_bound(known.begin(), known.end(), std::pair<u16, u16>{id, 0});
    if (found == known.end() || found->first != id) {
      continue;  // a dropped column
    }
    const size_t column = found->second;
    const ColumnType& type = layout.columns_[column].type;
    if (cells_[column].state != CellState::null) {
      throw InputError("a row holds sparse column {} twice", id);
    }
    if ((ends.get<u16>(2 * i) & plain_row::kComplex) != 0) {
      cells_[column] = off_row(column, bytes);
    } else if (type.id == SqlType::bit) {
      cells_[column] = bit_cell((bytes[0] & 1) != 0);
    } else {
      cells_[column] = {pad_value(type, layout.places_[column].width, bytes, unused_scratch_),
                        CellState::value};
    }
  }
}

void RowDecoder::read_compressed(const RowLayout& layout, ByteView record) {
  compressed_row::Reader reader(record);
  if (reader.columns() > layout.physical_columns_) [[unlikely]] {
    throw_too_many_columns(reader.columns(), layout.physical_columns_);
  }
  entries_.resize(reader.columns());
  for (compressed_row::Entry& entry : entries_) {
    entry = reader.next();
  }
  for (size_t column = 0; column < cells_.size(); ++column) {
    const StoredColumn& stored = layout.columns_[column];
    const RowLayout::Place place = layout.places_[column];
    const size_t number = stored.offset < 0 ? place.at : size_t{place.null_bit} - 1;
    if (number >= entries_.size()) {
      cells_[column] = absent(layout, column);
      continue;
    }
    // Taking each entry once also bounds the scratch space that a bad catalog can ask for.
    const compressed_row::Entry entry = entries_[number];
    entries_[number].descriptor = compressed_row::kSymbol;
    const bool is_true = entry.descriptor == compressed_row::kTrueBit;
    if (entry.descriptor == compressed_row::kNull) {
      cells_[column] = {};
    } else if (entry.descriptor == compressed_row::kSymbol ||
               (is_true && stored.type.id != SqlType::bit)) {
      throw InputError("column {} of a compressed row cannot be read without its page", column + 1);
    } else if (entry.complex) {
      cells_[column] = off_row(column, entry.bytes);
    } else if (stored.type.id == SqlType::bit) {
      cells_[column] = bit_cell(is_true || (!entry.bytes.empty() && entry.bytes[0] != 0));
    } else {
      cells_[column] = {decompress_value(stored.type, place.width, entry.bytes, unused_scratch_),
                        CellState::value};
    }
  }
}

// The cell of a type of fixed width that a plain record holds as a variable value.
Cell RowDecoder::restored(const RowLayout& layout, size_t column, ByteView bytes) {
  const ColumnType& type = layout.columns_[column].type;
  const bool is_vardecimal = type.id == SqlType::decimal || type.id == SqlType::numeric;
  const auto restore = is_vardecimal ? decompress_value : pad_value;
  return {restore(type, layout.places_[column].width, bytes, unused_scratch_), CellState::value};
}

// The cell of a column that was added after its record was written.
Cell RowDecoder::absent(const RowLayout& layout, size_t column) {
  const StoredColumn& stored = layout.columns_[column];
  if (!stored.stored_default) {
    return {};
  }
  const size_t width = layout.places_[column].width;
  return {pad_value(stored.type, width, *stored.stored_default, unused_scratch_), CellState::value};
}

Cell RowDecoder::off_row(size_t column, ByteView pointer) {
  pointers_.push_back({column, pointer});
  return {{}, kAwaitsAttachment};
}

void RowDecoder::attach(ByteView attached) {
  while (!attached.empty()) {
    const ByteView bytes = attached.sub(attachment::kSize, attached[attachment::kLength]);
    cells_.at(attached[attachment::kColumn]) = {bytes, attached[attachment::kState]};
    attached = attached.from(attachment::kSize + bytes.size());
  }
}

}  // namespace trnkit
