// MySQL's type map, and its limits on rows and indexes.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

MappedType mysql_type(const NeutralType& type);
void fit_to_mysql(SqlTable& table);
void adapt_to_mysql(SqlColumn& column, const FoundColumn& found);

inline bool is_mysql_binary(const SqlColumn& column) {
  return column.form == Form::bytes || column.form == Form::mysql_shape;
}

}  // namespace trnkit
