// The one applier behind SQLite, PostgreSQL and MySQL.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

std::unique_ptr<Target> open_sql_target(const TargetOptions& options, const Services& services);

}  // namespace trnkit
