// The statements that create and alter a target's tables.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

// Creates the table with no more indexes than it needs during a load.
std::string create_table_sql(const Dialect& dialect, const SqlTable& table);

// The keys and indexes that are built after the load.
std::vector<std::string> late_index_sql(const Dialect& dialect, const SqlTable& table);

std::string truncate_sql(const Dialect& dialect, const TableName& table);
std::vector<std::string> rename_table_sql(const Dialect& dialect, const TableName& from,
                                          const TableName& to);

// One statement of a schema change.
struct AlterStep {
  std::string sql;

  // If set, the step is left out when the table has no column of this name.
  std::string needs_column;

  // Instead of `sql`: give every row the stored default of this source column.
  std::optional<size_t> fill;
};

// Whether alter_steps leaves the rows as the source's ALTER did.
bool alters_in_place(const Dialect& dialect, const SqlTable& before, const SqlTable& after);

// The steps from one plan of a table to another of the same name. They depend on nothing else, so
// a run that resumes gets the same. Indexes change only if `own_indexes`.
std::vector<AlterStep> alter_steps(const Dialect& dialect, const SqlTable& before,
                                   const SqlTable& after, bool own_indexes);

}  // namespace trnkit
