// PostgreSQL's type map, and its limits.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

// Not for shapes, whose type depends on the server.
MappedType pg_type(const NeutralType& type);
void fit_to_pg(SqlTable& table);
void adapt_to_pg(SqlColumn& column, const FoundColumn& found);

}  // namespace trnkit
