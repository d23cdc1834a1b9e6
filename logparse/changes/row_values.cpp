#include "logparse/changes/row_values.hpp"

namespace trnkit {

std::string comparable_values(const RowLayout& layout, ByteView record) {
  RowDecoder decoder;
  Buffer pointers;
  for (const OffRowPointer& off_row : decoder.off_row_pointers(layout, record)) {
    const size_t opened = open_attachment(pointers, off_row.column);
    pointers.append(off_row.pointer);
    close_attachment(pointers, opened, CellState::cut);
  }
  Buffer values;
  for (const Cell& cell : decoder.decode(layout, {record, pointers.view()})) {
    values.append_value(cell.state);
    if (cell.state != CellState::null) {
      values.append_value<u16>(cell.bytes.size());
      values.append(cell.bytes);
    }
  }
  return std::string(values.chars());
}

}  // namespace trnkit
