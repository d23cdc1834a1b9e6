// Records of each format, page compression blocks, and trees of large values. The input is cut at
// each kSeparator: a record, its page's compression block, and the fragments in slots 0, 1, 2...
#include <array>

#include <absl/strings/str_split.h>

#include "format/row.hpp"
#include "fuzz/harness.hpp"
#include "logparse/rows/large_value.hpp"
#include "logparse/rows/neutral_type.hpp"
#include "logparse/rows/row.hpp"
#include "logparse/rows/value.hpp"

using namespace trnkit;

namespace {

constexpr const char* kSeparator = "||";

enum class Placing : u8 { usual, all_variable, sparse };

RowLayout make_layout(std::vector<ColumnType> types, Placing placing) {
  std::vector<StoredColumn> columns;
  i16 fixed_end = plain_row::kHeaderSize;
  i16 variables = 0;
  for (const ColumnType& type : types) {
    const auto number = static_cast<u16>(columns.size() + 1);
    StoredColumn& column = columns.emplace_back(StoredColumn{type, 0, number});
    if (placing == Placing::sparse) {
      column.sparse_id = number;
    } else if (placing == Placing::all_variable || fixed_width(type) == 0) {
      column.offset = --variables;
    } else {
      column.offset = std::exchange(fixed_end, fixed_end + fixed_width(type));
    }
  }
  return {columns, columns.size(), placing == Placing::sparse};
}

std::vector<RowLayout> make_layouts() {
  using enum SqlType;
  constexpr u32 kJapanese = 0xd010;
  constexpr u32 kUtf8 = 0x4d188;
  const std::vector<std::vector<ColumnType>> tables{
      {{integer, 4}, {nvarchar, 40}, {varbinary, ColumnType::kMax}, {bit, 1}},
      {{decimal, 17, 38, 6}, {nchar, 8}, {character, 5, 0, 0, kJapanese}, {datetime, 8}},
      {{datetimeoffset, 10, 0, 7}, {real, 4}, {text, 16, 0, 0, kUtf8}, {uniqueidentifier, 16}}};
  std::vector<RowLayout> layouts;
  for (const std::vector<ColumnType>& types : tables) {
    for (const Placing placing : {Placing::usual, Placing::all_variable, Placing::sparse}) {
      layouts.push_back(make_layout(types, placing));
    }
  }
  return layouts;
}

void read_value(ByteView pointer, const std::vector<std::string>& parts, Buffer& out) {
  const auto fragment = [&](Rid rid) { return ByteView(parts[rid.slot % parts.size()]); };
  read_large_value(pointer, fragment, out, ~size_t{0});
}

void print_row(const RowLayout& layout, ByteView record, const std::vector<std::string>& parts) {
  RowDecoder decoder;
  Buffer attached;
  for (const OffRowPointer& off_row : decoder.off_row_pointers(layout, record)) {
    const size_t opened = open_attachment(attached, off_row.column);
    read_value(off_row.pointer, parts, attached);
    close_attachment(attached, opened, CellState::value);
  }
  Buffer out;
  auto column = layout.columns().begin();
  for (const Cell& cell : decoder.decode(layout, {record, attached.view()})) {
    if (const ColumnType& type = column++->type; cell.state == CellState::value) {
      append_text(out, type, cell.bytes);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  static const std::vector<RowLayout> layouts = make_layouts();
  if (size == 0) {
    return 0;
  }
  const RowLayout& layout = layouts[data[0] % layouts.size()];
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(ByteView(data, size).from(1).chars()), kSeparator);
  const ByteView record(parts[0]);
  Buffer out;
  fuzz::attempt([&] { print_row(layout, record.first(record_length(record, 0)), parts); });
  fuzz::attempt([&] { read_value(record, parts, out); });
  fuzz::attempt([&] {
    out.clear();
    expand_record(parts[1 % parts.size()], record, out);
    print_row(layout, out.view(), parts);
  });
  return 0;
}
