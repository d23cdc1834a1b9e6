#include "apply/sql/tuples.hpp"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "apply/row_text.hpp"
#include "apply/sql/wire_forms.hpp"
#include "base/calendar.hpp"

namespace trnkit {
namespace {

constexpr u32 kNullField = ~u32{0};
constexpr size_t kLongestField = (size_t{1} << 30) - 1024;  // no SQL target takes more
constexpr i32 kLastUnixDay = kLastDay - kDayOf1970;
constexpr i32 kDaysTo2000 = 10957;  // PostgreSQL's epoch
constexpr i64 kTicksPerMicrosecond = 10;

template <class Write>
void append_short(Buffer& out, Write write) {
  out.advance_to(write(out.room(kMostScalarText)));
}

void append_number(Buffer& out, Form form, i64 value) {
  switch (form) {
    case Form::int8:
      return out.push_back(static_cast<char>(value));
    case Form::int16:
      return append_big_endian(out, static_cast<u16>(value));
    case Form::int32:
      return append_big_endian(out, static_cast<u32>(value));
    case Form::int64:
      return append_big_endian(out, static_cast<u64>(value));
    case Form::native_integer:
      return out.append_value(value);
    default:
      return append_short(out, [&](char* at) { return write_integer(at, value); });
  }
}

char* write_micro_time(char* out, const SqlColumn& column, const DateTime& time) {
  constexpr int kDigits = 6;
  const SqlType type = column.source_type.id;
  if (type != SqlType::time) {
    out = write_date(out, time.days);
    if (type == SqlType::date) {
      return out;
    }
    *out++ = ' ';
  }
  return write_time(out, time.ticks, kDigits);
}

RowRefused unstorable(const SqlColumn& column, std::string_view reason,
                      RowRefused::Cause cause = RowRefused::Cause::value) {
  return {cause, fmt::format("column {}: {}", column.name, reason)};
}

}  // namespace

ByteView split_tuple(ByteView chunk, std::vector<SqlField>& fields) {
  fields.resize(std::byteswap(chunk.get<u16>(0)));
  size_t at = sizeof(u16);
  for (SqlField& field : fields) {
    const u32 length = std::byteswap(chunk.get<u32>(at));
    at += sizeof length;
    if (length == kNullField) {
      field.reset();
    } else {
      field = chunk.sub(at, length);
      at += length;
    }
  }
  return chunk.from(at);
}

TupleEncoder::TupleEncoder(const SqlTable& table, Action action, const TargetOptions& options)
    : table_(table),
      columns_(table.columns_for(action)),
      writes_values_(action != Action::remove),
      values_(options.sql.values),
      srid_(options.srid) {}

void TupleEncoder::append(Buffer& out, std::span<const Cell> cells) {
  for (const SqlColumn& column : table_.absent) {
    // Without its companion a key would find another row.
    if (writes_values_ || std::ranges::any_of(columns_, [&](size_t i) {
          return table_.columns[i].source == column.source;
        })) {
      require_no_companion(column, cells[column.source]);
    }
  }
  append_big_endian(out, static_cast<u16>(columns_.size()));
  for (const size_t i : columns_) {
    const SqlColumn& column = table_.columns[i];
    try {
      append_field(out, column, cells[column.source]);
    } catch (InputError& error) {
      error.add_context(fmt::format("{}, column {}", table_.source.qualified_name(), column.name));
      throw;
    }
  }
}

inline void TupleEncoder::append_field(Buffer& out, const SqlColumn& column, const Cell& cell) {
  if (cell.state == CellState::unavailable || cell.state == CellState::omitted) [[unlikely]] {
    throw InputError("the input does not give its value, and a SQL target needs whole rows");
  }
  out.append_value(kNullField);
  const size_t start = out.size();
  if (cell.state == CellState::null || !append_value(out, column, cell.bytes)) {
    return;
  }
  if (column.most_length != 0 || column.fraction_digits) [[unlikely]] {
    enforce_limits(out, start, column);
  }
  if (out.size() - start > kLongestField) [[unlikely]] {
    throw unstorable(column, "a value of 1 GB or more; use --lob limit:SIZE",
                     RowRefused::Cause::too_long);
  }
  Wire<u32>::store(out.data() + start - sizeof(u32),
                   std::byteswap(static_cast<u32>(out.size() - start)));
}

// False for NULL.
inline bool TupleEncoder::append_value(Buffer& out, const SqlColumn& column, ByteView bytes) {
  const ColumnType& type = column.source_type;
  const size_t start = out.size();
  switch (column.form) {
    case Form::text:
      append_text(out, type, bytes, srid_);
      return true;
    case Form::string:
      append_text(out, type, bytes, srid_);
      fit_characters(out, start, column);
      return true;
    case Form::iso_time:
      append_short(out, [&](char* at) { return write_date_time(at, type, bytes); });
      return true;
    case Form::micro_time:
      append_short(
          out, [&](char* at) { return write_micro_time(at, column, read_time(column, bytes)); });
      return true;
    case Form::float_text:
      append_double_text(out, read_float(bytes));
      return true;
    case Form::bytes:
      out.append(bytes);
      return true;
    case Form::native_double:
      out.append_value(read_float(bytes) + 0.0);  // SQLite has one zero
      return true;
    case Form::native_integer:
    case Form::int8:
    case Form::int16:
    case Form::int32:
    case Form::int64:
      append_number(out, column.form, read_integer(bytes));
      return true;
    case Form::float32:
      append_big_endian(out, std::bit_cast<u32>(static_cast<float>(read_float(bytes))));
      return true;
    case Form::float64:
      append_big_endian(out, std::bit_cast<u64>(read_float(bytes)));
      return true;
    case Form::pg_numeric:
      append_pg_numeric(out, read_decimal(type, bytes));
      return true;
    case Form::pg_date:
      append_number(out, Form::int32, read_date_time(type, bytes).days - kDaysTo2000);
      return true;
    case Form::pg_time:
    case Form::pg_timestamp: {
      DateTime time = read_time(column, bytes);
      time.days -= column.form == Form::pg_time ? 0 : kDaysTo2000;
      append_number(out, Form::int64, time.unix_microseconds());
      return true;
    }
    case Form::uuid:
      append_short(out, [&](char* at) { return write_guid_bytes(at, bytes); });
      return true;
    case Form::ewkb:
    case Form::mysql_shape:
      return append_shape(out, column.form, type, bytes);
    default:
      return append_companion(out, column, bytes);
  }
}

bool TupleEncoder::append_companion(Buffer& out, const SqlColumn& column, ByteView bytes) {
  const ColumnType& type = column.source_type;
  const size_t start = out.size();
  if (column.form == Form::variant_type) {
    out.append(to_string(read_variant(bytes).type));
  } else if (column.form == Form::spare_shape) {
    const bool held = append_shape(out, column.inner, type, bytes);
    out.shrink_to(start);
    if (held) {
      return false;
    }
    append_ewkt(out, type, bytes, srid_);
  } else {
    const DateTime time = read_date_time(type, bytes);
    append_number(out, column.inner,
                  column.form == Form::zone_offset ? time.offset : time.ticks % 10);
  }
  return true;
}

// False if the form has no such shape.
bool TupleEncoder::append_shape(Buffer& out, Form form, const ColumnType& type,
                                ByteView bytes) const {
  const size_t start = out.size();
  if (form == Form::mysql_shape) {
    out.append_value(read_srid(type, bytes, srid_));
  }
  try {
    append_ewkb(out, type, bytes, srid_, form == Form::ewkb);
    if (form == Form::ewkb) {
      drop_zero_srid(out, start);
    }
    if (form == Form::ewkb || is_mysql_shape(out.view().from(start + sizeof(i32)))) {
      return true;
    }
  } catch (const InputError&) {
    // FULLGLOBE has no WKB. If the value is damaged instead, its EWKT fails as well.
  }
  out.shrink_to(start);
  return false;
}

// A companion holds the seventh digit, which is cut here. Otherwise it is rounded, but never into
// the next day of a time or past the last day of all.
inline DateTime TupleEncoder::read_time(const SqlColumn& column, ByteView bytes) const {
  DateTime time = read_date_time(column.source_type, bytes);
  const i64 digit = time.ticks % kTicksPerMicrosecond;
  time.ticks -= digit;
  if (column.rounds && digit >= kTicksPerMicrosecond / 2) [[unlikely]] {
    if (time.ticks + kTicksPerMicrosecond < DateTime::kTicksPerDay) {
      time.ticks += kTicksPerMicrosecond;
    } else if (column.source_type.id != SqlType::time && time.days < kLastUnixDay) {
      time = {time.days + 1, 0, time.offset};
    }
  }
  return time;
}

inline void TupleEncoder::fit_characters(Buffer& out, size_t start, const SqlColumn& column) const {
  if (!values_.replacements.empty()) [[unlikely]] {
    const std::string text(out.chars().substr(start));
    out.shrink_to(start);
    out.append(absl::StrReplaceAll(text, values_.replacements));
  }
  if (column.refuses_nul && out.chars().find('\0', start) != std::string_view::npos) {
    throw unstorable(column,
                     "the target's text cannot hold U+0000; use --nul space, --nul remove or "
                     "--nul symbol");
  }
}

void TupleEncoder::enforce_limits(Buffer& out, size_t start, const SqlColumn& column) const {
  const std::string_view text = out.chars().substr(start);
  const size_t point = text.find('.');
  if (column.fraction_digits && point != std::string_view::npos &&
      text.find_first_not_of('0', point + 1 + *column.fraction_digits) != std::string_view::npos) {
    throw unstorable(column, fmt::format("{} would be rounded in a column of type {}; make it {}",
                                         text, column.found_type, column.type));
  }
  if (column.drops_spaces && text.ends_with(' ')) {
    throw unstorable(column, fmt::format("a column of type {} drops trailing spaces; make it {}",
                                         column.found_type, column.type));
  }
  if (column.most_length == 0 || text.size() <= column.most_length) {
    return;
  }
  const size_t fits = column.form == Form::bytes
                          ? column.most_length
                          : first_characters(text, column.most_length).size();
  if (fits < text.size() && !values_.cut_long) {
    throw unstorable(column,
                     fmt::format("the value is longer than the target's {}; widen the column, or "
                                 "use --long-values cut",
                                 column.most_length),
                     RowRefused::Cause::too_long);
  }
  out.shrink_to(start + fits);
}

void TupleEncoder::require_no_companion(const SqlColumn& column, const Cell& cell) {
  scratch_.clear();
  SqlColumn as_text = column;
  as_text.inner = column.form == Form::spare_shape ? column.inner : Form::text;
  if (cell.state == CellState::null || !append_companion(scratch_, as_text, cell.bytes) ||
      scratch_.chars() == "0") {
    return;
  }
  throw RowRefused(RowRefused::Cause::value,
                   fmt::format("column {}: {} needs the column {} {}; add it{}",
                               table_.source.columns[column.source].name,
                               brief_text(column.source_type, cell), column.name, column.type,
                               column.is_time_companion() ? ", or use --times round" : ""));
}

}  // namespace trnkit
