#pragma once

#include "apply/targets/files/table_file.hpp"
#include "logparse/changes/snapshot.hpp"

namespace trnkit {

// Writes all of a table's rows as one file. Its parts are read in parallel.
void export_table(const TableScan& scan, TableFileFactory factory, const TableFileSpec& spec,
                  const Services& services);

}  // namespace trnkit
