#pragma once

#include <string>

#include "logparse/catalog/table.hpp"

namespace trnkit::tsql {

// The statements, a line each, that turn one version of a table into another. Null stands for no
// table. They cover names, columns, types, defaults and the primary key; a comment notes the rest.
std::string restructure(const Table* before, const Table* after);

// Whether going back from `after` to `before` gives the rows as they were: no column was dropped or
// converted, and those that were added started out NULL.
bool is_reversible(const Table& before, const Table& after);

// A query that finds a row if that change would destroy values; empty if it cannot.
std::string query_for_losses(const Table* before, const Table* after);

}  // namespace trnkit::tsql
