// Compares a target with the source at the target's own position, with its task's own mappings.
#pragma once

#include "apply/sql/compare.hpp"
#include "engine/source.hpp"

namespace trnkit {

struct ValidateOptions {
  TargetOptions target;
  std::vector<std::string> tables;  // some of the task's; none means all
  bool database_was_named = false;
  size_t most_listed = 20;  // differences of each table; all are counted
};

struct TableValidation {
  std::string name;
  RowCounts rows;
  u64 missing = 0;
  u64 extra = 0;
  u64 different = 0;
  std::vector<Difference> listed;

  u64 differences() const { return missing + extra + different; }
};

struct Validation {
  Lsn position;
  std::vector<TableValidation> tables;

  u64 differences() const;
};

Validation validate(Source& source, const ValidateOptions& options);

}  // namespace trnkit
