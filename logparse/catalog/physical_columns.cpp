#include "logparse/catalog/physical_columns.hpp"

namespace trnkit {
namespace {

std::vector<PhysicalColumn> physical_columns_2005(const SystemRows& rows, RowsetId rowset) {
  namespace link = sys::rowsetcolumns;
  namespace hobt = sys::hobtcolumns;
  const std::vector<ByteView> links = rows.about(link::kObject, rowset);
  std::vector<PhysicalColumn> columns;
  for (const ByteView row : rows.about(hobt::kObject, rowset)) {
    PhysicalColumn column{.id = row[hobt::kPhysicalColumn],
                          .offset = row[hobt::kOffset],
                          .null_bit = row[hobt::kNullBit],
                          .bit_position = row[hobt::kBitPosition],
                          .key_ordinal = row[hobt::kKeyOrdinal],
                          .dropped = true};
    for (const ByteView owner : links) {
      if (owner[link::kPhysicalColumn] == column.id &&
          (owner[link::kStatus] & link::kDropped) == 0) {
        column.column = owner[link::kColumn];
        column.dropped = false;
      }
    }
    columns.push_back(column);
  }
  return columns;
}

}  // namespace

std::vector<PhysicalColumn> physical_columns(const SystemRows& rows, RowsetId rowset) {
  namespace layout = sys::rscols;
  const std::vector<ByteView> defaults = rows.about(sys::seobjvalues::kObject, rowset);
  std::vector<PhysicalColumn> columns;
  for (const ByteView row : rows.about(layout::kObject, rowset)) {
    const u32 status = row[layout::kStatus];
    PhysicalColumn column{.column = row[layout::kColumn],
                          .id = row[layout::kPhysicalColumn],
                          .offset = row[layout::kOffset],
                          .null_bit = row[layout::kNullBit],
                          .bit_position = row[layout::kBitPosition],
                          .key_ordinal = row[layout::kKeyOrdinal],
                          .dropped = (status & layout::kDropped) != 0,
                          .sparse = (status & layout::kSparse) != 0,
                          .has_stored_default = (status & layout::kHasStoredDefault) != 0};
    for (const ByteView value : defaults) {
      if (column.has_stored_default && value[sys::seobjvalues::kPhysicalColumn] == column.id) {
        column.stored_default = variable_column(value, 1);
      }
    }
    columns.push_back(column);
  }
  return columns.empty() ? physical_columns_2005(rows, rowset) : columns;
}

}  // namespace trnkit
