#include "apply/row_key.hpp"

#include <algorithm>

namespace trnkit {

std::vector<size_t> row_key(const Table& table) {
  if (!table.key.empty()) {
    return table.key;
  }
  for (const Index& index : table.indexes) {
    std::vector<size_t> columns;
    columns.reserve(index.parts.size());
    for (const Index::Part& part : index.parts) {
      columns.push_back(part.column);
    }
    const auto nullable = [&](size_t column) { return table.columns[column].nullable; };
    if (index.unique && !index.filtered && std::ranges::none_of(columns, nullable)) {
      return columns;
    }
  }
  return {};
}

}  // namespace trnkit
