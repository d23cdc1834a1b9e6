#pragma once

#include <string>

#include "logparse/catalog/table.hpp"

namespace trnkit::tsql {

// The statements, a line each, that turn one version of a table into another. Null stands for no
// table. They cover names, columns, types, defaults and the primary key; a comment notes the rest.
std::string restructure(const Table* before, const Table* after);

// Whether the two versions store the same columns with the same types, under whatever names.
bool same_storage(const Table& a, const Table& b);

}  // namespace trnkit::tsql
