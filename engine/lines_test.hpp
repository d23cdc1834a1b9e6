// For tests: streams and snapshots as short lines of text.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "logparse/changes/change_stream.hpp"
#include "logparse/changes/snapshot.hpp"
#include "logparse/rows/value.hpp"

namespace trnkit {

using TextLines = std::vector<std::string>;

// "1,abc,NULL". A value that is not there is "?", and one that is cut ends in "...".
inline std::string image_line(const Change& change, const RowImage& image) {
  RowDecoder decoder;
  std::string line;
  size_t column = 0;
  for (const Cell& cell : decoder.decode(*change.layout, image)) {
    const ColumnType& type = change.table->columns[column].type;
    line += column++ == 0 ? "" : ",";
    if (cell.state == CellState::value || cell.state == CellState::cut) {
      line += to_text(type, cell.bytes) + (cell.state == CellState::cut ? "..." : "");
    } else {
      line += cell.state == CellState::null ? "NULL" : "?";
    }
  }
  return line;
}

// "t +1,a", "t 1,a>1,b", "t -1,b", "t truncate", "t create", "t drop" or "t alter".
inline std::string change_line(const Change& change) {
  const std::string table = change.table->name + " ";
  switch (change.op) {
    case Op::insert:
      return table + "+" + image_line(change, change.after);
    case Op::update:
      return table + image_line(change, change.before) + ">" + image_line(change, change.after);
    case Op::remove:
      return table + "-" + image_line(change, change.before);
    case Op::truncate:
      return table + "truncate";
    default:
      return table + (change.ddl->before == nullptr  ? "create"
                      : change.ddl->after == nullptr ? "drop"
                                                     : "alter");
  }
}

inline TextLines change_lines(ChangeStream& stream) {
  TextLines lines;
  while (const std::optional<ChangeBatch> batch = stream.next()) {
    std::ranges::transform(batch->changes, std::back_inserter(lines), change_line);
  }
  return lines;
}
inline TextLines change_lines(ChangeStream&& stream) { return change_lines(stream); }

// Of all its tables, sorted.
inline TextLines row_lines(Snapshot&& snapshot) {
  TextLines lines;
  for (const Table* table : snapshot.tables()) {
    const std::unique_ptr<TableScan> scan = snapshot.scan(*table);
    for (size_t part = 0; part < scan->parts(); ++part) {
      std::ranges::transform(scan->read(part).changes, std::back_inserter(lines), change_line);
    }
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace trnkit
