#include "apply/encoders/csv_row.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace trnkit {
namespace {

// Spreadsheets also skip blanks before a formula, and some read the full-width signs as these.
bool looks_like_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r') || text.starts_with('\n')) {
    return true;
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  for (const std::string_view sign : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (text.starts_with(sign)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void refuse_missing_value(const std::string& column, CellState state) {
  throw InputError("column \"{}\" is {}, which this format could show only as NULL; {}", column,
                   state == CellState::omitted ? "left out by --lob" : "unavailable",
                   state == CellState::omitted ? "use --lob none or --lob full" : "use JSON");
}

std::vector<size_t> shown_columns(const Table& table, const EncoderOptions& options) {
  std::vector<size_t> shown;
  for (size_t place = 0; place < table.columns.size(); ++place) {
    if (!options.without_large_columns || !is_large(table.columns[place].type)) {
      shown.push_back(place);
    }
  }
  return shown;
}

CsvRowPlan::CsvRowPlan(const Table& table, CsvReader reader, const EncoderOptions& options)
    : reader_(reader), srid_(options.srid) {
  for (const size_t place : shown_columns(table, options)) {
    const Column& column = table.columns[place];
    fields_.push_back({place, column.name, column.type, neutral_type(column.type).kind});
  }
}

void CsvRowPlan::append_names(Buffer& out) const {
  for (const Field& field : fields_) {
    out.append(&field == fields_.data() ? "" : ",");
    append_quoted(out, field.name);
  }
}

void CsvRowPlan::append(Buffer& out, std::span<const Cell> cells, Buffer& scratch) const {
  for (const Field& field : fields_) {
    if (&field != fields_.data()) {
      out.push_back(',');
    }
    const Cell& cell = cells[field.column];
    if (cell.state == CellState::unavailable || cell.state == CellState::omitted) {
      refuse_missing_value(field.name, cell.state);
    }
    try {
      if (cell.state != CellState::null) {
        append_value(out, field, cell.bytes, scratch);
      }
    } catch (InputError& error) {
      error.add_context(fmt::format("column \"{}\"", field.name));
      throw;
    }
  }
}

void CsvRowPlan::append_value(Buffer& out, const Field& field, ByteView bytes,
                              Buffer& scratch) const {
  if (field.kind <= Neutral::int64) {
    out.advance_to(write_integer(out.room(kMostScalarText), read_integer(bytes)));
  } else if (field.kind == Neutral::timestamp || field.kind == Neutral::timestamp_offset) {
    out.advance_to(write_date_time(out.room(kMostScalarText), field.type, bytes, ' '));
  } else if (field.kind < Neutral::string || field.kind == Neutral::uuid) {
    append_text(out, field.type, bytes);
  } else if (field.kind == Neutral::string) {
    append_quoted(out, as_utf8(field.type, bytes, scratch));
  } else if (field.kind == Neutral::binary || field.kind == Neutral::opaque) {
    out.append(reader_ == CsvReader::person ? "0x" : "\\x");
    append_hex(out, bytes);
  } else {
    scratch.clear();
    append_text(scratch, field.type, bytes, srid_);
    append_quoted(out, scratch.chars());
  }
}

// Text is always quoted. That keeps it apart from NULL and from COPY's end mark, keeps its blanks,
// and keeps it whole in a spreadsheet that also splits at semicolons.
void CsvRowPlan::append_quoted(Buffer& out, std::string_view text) const {
  out.push_back('"');
  if (reader_ == CsvReader::person && looks_like_formula(text)) {
    out.push_back('\'');
  }
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;) {
    out.append(text.substr(0, quote + 1));
    out.push_back('"');
    text.remove_prefix(quote + 1);
  }
  out.append(text);
  out.push_back('"');
}

}  // namespace trnkit
