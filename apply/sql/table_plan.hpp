// From a source table to the names, types and indexes that it gets in a target.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

// The name that a table gets unless another has it.
TableName wanted_name(const Dialect& dialect, const std::string& schema, const std::string& name);

// A name within the target's limit that `salt` sets apart from others like it.
std::string salted_name(const Dialect& dialect, const std::string& name, std::string_view salt);

// Names that the target takes for the same have the same folded form.
std::string folded_column(const Dialect& dialect, const std::string& name);
TableName folded_table(const Dialect& dialect, const TableName& table);

// The table as we would create it.
SqlTable plan_table(SqlDatabase& database, const Table& source, const TableName& name,
                    const ValueOptions& values);

// The table as the target has it. Throws Error if it lacks a column.
SqlTable bind_table(SqlDatabase& database, const Table& source, const TableName& name,
                    const ValueOptions& values);

}  // namespace trnkit
