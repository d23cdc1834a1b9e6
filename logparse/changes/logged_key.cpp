#include "logparse/changes/logged_key.hpp"

#include "base/error.hpp"
#include "format/row.hpp"

namespace trnkit {
namespace {

// The status byte, the fixed columns, a column count, a null bitmap, and perhaps a variable part.
void attach_key_columns(const Rowset& rowset, ByteView key, Buffer& out) {
  size_t fixed_end = 1;
  for (const std::optional<size_t> place : rowset.clustering_key) {
    fixed_end +=
        place && rowset.columns[*place].offset > 0 ? rowset.columns[*place].type.length : 0;
  }
  const size_t count = key.get<u16>(fixed_end);
  if (count != rowset.clustering_key.size()) {
    return;
  }
  const ByteView nulls = key.sub(fixed_end + 2, (count + 7) / 8);
  const size_t ends = fixed_end + 2 + nulls.size();
  const size_t variables = (key[0] & plain_row::kHasVariablePart) != 0 ? key.get<u16>(ends) : 0;
  size_t fixed_at = 1;
  size_t variable_at = ends + 2 + 2 * variables;
  size_t variables_taken = 0;
  for (size_t i = 0; i < count && rowset.clustering_key[i]; ++i) {
    const StoredColumn& column = rowset.columns[*rowset.clustering_key[i]];
    ByteView value;
    if (column.offset > 0) {
      value = key.sub(fixed_at, column.type.length);
      fixed_at += value.size();
    } else if (++variables_taken <= variables) {
      value = key.sub(variable_at, key.get<u16>(ends + 2 * variables_taken) - variable_at);
      variable_at += value.size();
    }
    if (column.type.id != SqlType::bit) {  // which would share its byte
      const size_t opened = open_attachment(out, *rowset.clustering_key[i]);
      out.append(value);
      const bool is_null = (nulls[i / 8] >> (i % 8) & 1) != 0;
      close_attachment(out, opened, is_null ? CellState::null : CellState::value);
    }
  }
}

}  // namespace

void attach_logged_key(const Rowset& rowset, ByteView key, Buffer& out) {
  const size_t start = out.size();
  try {
    if (!key.empty() && !is_compressed(key)) {
      attach_key_columns(rowset, key, out);
    }
  } catch (const InputError&) {
    out.shrink_to(start);
  }
  if (out.size() == start) {  // so that the image is there, with nothing in it
    close_attachment(out, open_attachment(out, 0), CellState::unavailable);
  }
}

}  // namespace trnkit
