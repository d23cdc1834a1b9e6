// Compares a SQL target's tables with the source's, row for row.
#pragma once

#include "apply/sql/placements.hpp"
#include "apply/sql/session.hpp"

namespace trnkit {

struct Difference {
  enum class Kind : u8 { missing, extra, different };

  Kind kind = Kind::missing;
  std::string key;
  std::vector<std::string> columns;  // those that differ
};

struct RowCounts {
  u64 source = 0;
  u64 target = 0;
};

// Sees the target as it was on construction, also while a replay goes on.
// It reads `options` at each comparison, so the caller may complete them from the ledger.
class SqlComparison {
 public:
  SqlComparison(const TargetOptions& options, Workers& workers);

  const Ledger& ledger() const { return ledger_; }

  RowCounts compare(const Table& table, const TableScan& scan,
                    const std::function<void(const Difference&)>& report);

 private:
  const TargetOptions& options_;
  Workers& workers_;
  SqlSession session_;
  Ledger ledger_;
  std::optional<Placements> placements_;
};

}  // namespace trnkit
