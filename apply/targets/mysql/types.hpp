// MySQL's type map, and its limits on rows and indexes.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

MappedType mysql_type(const NeutralType& type);
void fit_to_mysql(SqlTable& table);
void adapt_to_mysql(SqlColumn& column, const FoundColumn& found);

}  // namespace trnkit
