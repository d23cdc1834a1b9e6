#include "apply/sql/sql_table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "logparse/rows/neutral_type.hpp"

namespace trnkit {

bool SqlColumn::holds_number() const {
  return companion ? is_time_companion() : neutral_type(source_type).kind <= Neutral::float64;
}

bool SqlTable::in_key(size_t column) const { return std::ranges::contains(key, column); }

void SqlTable::give_up_uniqueness(SqlIndex& index) {
  if (index.unique) {
    omissions.push_back(
        fmt::format("{} {} is too wide to be unique", index.primary ? "key" : "index", index.name));
  }
  index.primary = false;
  index.unique = false;
}

void SqlTable::number_columns() {
  all.clear();
  key.clear();
  for (size_t i = 0; i < columns.size(); ++i) {
    all.push_back(i);
  }
  for (const size_t part : row_key(source)) {
    // SQL Server compares times by their instant, so an offset is no part of a key.
    std::ranges::copy_if(all, std::back_inserter(key), [&](size_t i) {
      return columns[i].source == part && columns[i].form != Form::zone_offset;
    });
  }
}

}  // namespace trnkit
