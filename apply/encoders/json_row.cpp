#include "apply/encoders/json_row.hpp"

#include <algorithm>
#include <numeric>

#include "apply/encoders/plain_ascii.hpp"
#include "base/error.hpp"
#include "logparse/rows/code_page.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {
namespace {

constexpr size_t kScalarSpace = kMostScalarText + 2;

[[gnu::noinline]] void append_json_value(Buffer& out, JsonForm form, const ColumnType& type,
                                         ByteView bytes, SridChoice srid, Buffer& scratch);

[[gnu::noinline]] char* write_epoch_count(char* out, JsonForm form, const ColumnType& type,
                                          ByteView bytes) {
  const DateTime value = read_date_time(type, bytes);
  i64 count = value.days;
  if (form == JsonForm::milliseconds) {
    count = value.unix_microseconds() / 1000;  // exact, since the type has at most three digits
  } else if (form == JsonForm::microseconds) {
    count = value.unix_microseconds();
  } else if (form == JsonForm::nanoseconds &&
             __builtin_mul_overflow(value.unix_ticks(), 100, &count)) {
    throw InputError(
        "{} lies outside the years 1677 to 2262, which Debezium's nanoseconds span; "
        "use --time-precision isostring",
        to_text(type, bytes));
  }
  return write_integer(out, count);
}

[[gnu::noinline]] char* write_utc_text(char* out, const ColumnType& type, ByteView bytes) {
  const DateTime value = read_date_time(type, bytes);
  const NeutralType neutral = neutral_type(type);
  if (neutral.kind != Neutral::time) {
    out = write_date(out, value.days);
    *out = 'T';
    out += neutral.kind != Neutral::date ? 1 : 0;
  }
  if (neutral.kind != Neutral::date) {
    out = write_time(out, value.ticks, neutral.scale);
  }
  return write_literal(out, "Z");
}

// The fewest bytes of two's complement that hold the number, as Java's BigInteger gives them.
[[gnu::noinline]] char* write_decimal_bytes(char* out, i128 units) {
  std::array<u8, sizeof(units)> bytes = std::bit_cast<decltype(bytes)>(units);
  size_t size = 1;
  for (i128 rest = units >> 7; rest != 0 && rest != -1; rest >>= 8) {
    ++size;
  }
  std::reverse(bytes.begin(), bytes.begin() + size);
  return write_base64(out, {bytes.data(), size});
}

// Most text is short and plain, and goes out in one pass.
template <class Unit>
[[gnu::always_inline]] inline char* try_plain_text(char* out, const char* limit, ByteView bytes) {
  constexpr size_t kLongestTried = 8000;
  const size_t count = bytes.size() / sizeof(Unit);
  if (count > kLongestTried || static_cast<std::ptrdiff_t>(count) > limit - out ||
      bytes.size() % sizeof(Unit) != 0) {
    return nullptr;
  }
  return PlainAsciiCopy<Unit>::copy(out + 1, bytes.data(), count)
             ? write_literal(out + 1 + count, "\"")
             : nullptr;
}

// Writes a value of bounded length, or plain text whose characters end by `limit`. Else null.
[[gnu::always_inline]] inline char* try_short_value(char* out, const char* limit, JsonForm form,
                                                    const ColumnType& type, ByteView bytes) {
  *out = '"';
  switch (form) {
    case JsonForm::boolean:
      return bytes[0] != 0 ? write_literal(out, "true") : write_literal(out, "false");
    case JsonForm::integer:
      return write_integer(out, read_integer(bytes));
    case JsonForm::floating:
      return write_float(out, bytes);
    case JsonForm::decimal_string:
      return write_literal(write_decimal(out + 1, type, bytes), "\"");
    case JsonForm::decimal_number:
      return write_decimal(out, type, bytes);
    case JsonForm::decimal_bytes:
      return write_literal(write_decimal_bytes(out + 1, read_decimal(type, bytes).units), "\"");
    case JsonForm::date_time_string:
      return write_literal(write_date_time(out + 1, type, bytes), "\"");
    case JsonForm::utc_string:
      return write_literal(write_utc_text(out + 1, type, bytes), "\"");
    case JsonForm::days:
    case JsonForm::milliseconds:
    case JsonForm::microseconds:
    case JsonForm::nanoseconds:
      return write_epoch_count(out, form, type, bytes);
    case JsonForm::guid:
      return write_literal(write_guid(out + 1, bytes), "\"");
    case JsonForm::narrow_text:
      return try_plain_text<u8>(out, limit, bytes);
    case JsonForm::utf16_text:
      return try_plain_text<u16>(out, limit, bytes);
    default:
      return nullptr;
  }
}

void append_typed_variant(Buffer& out, ByteView bytes, Buffer& scratch) {
  const Variant inner = read_variant(bytes);
  out.append(R"({"type":")");
  out.append(base_name(inner.type.id));
  out.append(R"(","value":)");
  append_json_value(out, native_json_form(inner.type), inner.type, inner.bytes, {}, scratch);
  out.push_back('}');
}

void append_json_value(Buffer& out, JsonForm form, const ColumnType& type, ByteView bytes,
                       SridChoice srid, Buffer& scratch) {
  switch (form) {
    case JsonForm::narrow_text:
    case JsonForm::utf16_text:
      return append_json_string(out, as_utf8(type, bytes, scratch));
    case JsonForm::base64:
      out.push_back('"');
      append_base64(out, bytes);
      return out.push_back('"');
    case JsonForm::text_form:
      scratch.clear();
      append_text(scratch, type, bytes, srid);
      return append_json_string(out, scratch.chars());
    case JsonForm::number_array:
      return append_text(out, type, bytes);
    case JsonForm::typed_variant:
      return append_typed_variant(out, bytes, scratch);
    case JsonForm::labelled_bytes:
      out.append(R"({"undecoded":")");
      out.append(base_name(type.id));
      out.append(R"(","base64":")");
      append_base64(out, bytes);
      return out.append(R"("})");
    default:
      char* at = out.room(kScalarSpace);
      out.advance_to(try_short_value(at, at, form, type, bytes));
  }
}

std::string placeholder_for(JsonForm form, const std::string& text) {
  if (text.empty() || form < JsonForm::narrow_text || form > JsonForm::text_form) {
    return "";
  }
  return form == JsonForm::base64 ? native_json_value({SqlType::image}, text, {})
                                  : json_string(text);
}

std::vector<size_t> all_columns_of(const Table& table) {
  std::vector<size_t> columns(table.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

JsonForm native_json_form(const ColumnType& type) {
  switch (neutral_type(type).kind) {
    using enum Neutral;
    case boolean:
      return JsonForm::boolean;
    case uint8:
    case int16:
    case int32:
    case int64:
      return JsonForm::integer;
    case decimal:
      return JsonForm::decimal_string;
    case float32:
    case float64:
      return JsonForm::floating;
    case date:
    case time:
    case timestamp:
    case timestamp_offset:
      return JsonForm::date_time_string;
    case string:
      return is_utf16(type) ? JsonForm::utf16_text : JsonForm::narrow_text;
    case binary:
      return JsonForm::base64;
    case uuid:
      return JsonForm::guid;
    case variant:
      return JsonForm::typed_variant;
    case vector:
      return JsonForm::number_array;
    case opaque:
      return JsonForm::labelled_bytes;
    default:
      return JsonForm::text_form;
  }
}

JsonRowPlan::JsonRowPlan(const Table& table, const JsonStyle& style)
    : JsonRowPlan(table, style, all_columns_of(table)) {}

JsonRowPlan::JsonRowPlan(const Table& table, const JsonStyle& style,
                         std::span<const size_t> columns)
    : srid_(style.srid) {
  for (const size_t place : columns) {
    const Column& column = table.columns[place];
    const JsonForm form = style.form(column.type);
    members_.push_back({Literal("," + json_string(column.name) + ":"), place, column.type, form,
                        placeholder_for(form, style.placeholder)});
    space_ += members_.back().key.space() + kScalarSpace + members_.back().placeholder.size();
  }
}

// The row's state while it is written, of which the usual member needs little.
struct JsonRowPlan::Row {
  Buffer& out;
  Buffer& scratch;
  const Cell* cells;
  const char* limit;  // for plain text, so that space_ remains
  bool whole = true;
};

[[gnu::noinline]] char* JsonRowPlan::write_unusual(char* at, const Member& member, Row& row) const {
  const Cell& cell = row.cells[member.column];
  row.whole &= cell.state == CellState::value;
  if (cell.state != CellState::value && cell.state != CellState::cut) {
    const std::string& stand_in = member.placeholder;
    return stand_in.empty() ? at
                            : std::copy(stand_in.begin(), stand_in.end(), member.key.write(at));
  }
  row.out.advance_to(member.key.write(at));
  append_json_value(row.out, member.form, member.type, cell.bytes, srid_, row.scratch);
  at = row.out.room(space_);
  row.limit = row.out.end_of_room() - space_;
  return at;
}

bool JsonRowPlan::append(Buffer& out, std::span<const Cell> cells, Buffer& scratch) const {
  const size_t start = out.size();
  char* at = out.room(space_);
  Row row{out, scratch, cells.data(), out.end_of_room() - space_};
  const Member* member = members_.data();
  try {
    for (const Member* const end = member + members_.size(); member != end; ++member) {
      const Cell& cell = cells[member->column];
      char* next = nullptr;
      if (cell.state == CellState::value) [[likely]] {
        next = try_short_value(member->key.write(at), row.limit, member->form, member->type,
                               cell.bytes);
      } else if (cell.state == CellState::null) {
        next = write_literal(member->key.write(at), "null");
      }
      at = next != nullptr ? next : write_unusual(at, *member, row);
    }
  } catch (InputError& error) {
    const std::string_view key = member->key.text();
    error.add_context(fmt::format("column {}", key.substr(1, key.size() - 2)));
    throw;
  }
  // The brace takes the place of the first comma.
  char* const first = reinterpret_cast<char*>(out.data()) + start;
  *first = '{';
  out.advance_to(write_literal(std::max(at, first + 1), "}"));
  return row.whole;
}

std::string native_json_value(const ColumnType& type, ByteView bytes, SridChoice srid) {
  Buffer out;
  Buffer scratch;
  append_json_value(out, native_json_form(type), type, bytes, srid, scratch);
  return std::string(out.chars());
}

void append_incomplete_columns(Buffer& out, const Table& table, std::span<const Cell> before,
                               std::span<const Cell> after) {
  static constexpr std::pair<CellState, const char*> kStates[] = {
      {CellState::unavailable, R"(,"unavailable":)"},
      {CellState::omitted, R"(,"omitted":)"},
      {CellState::cut, R"(,"cut":)"}};
  for (const auto& [state, key] : kStates) {
    std::vector<std::string_view> names;
    for (size_t column = 0; column < table.columns.size(); ++column) {
      if ((!before.empty() && before[column].state == state) ||
          (!after.empty() && after[column].state == state)) {
        names.emplace_back(table.columns[column].name);
      }
    }
    if (!names.empty()) {
      out.append(key + json_array(names, json_string));
    }
  }
}

}  // namespace trnkit
