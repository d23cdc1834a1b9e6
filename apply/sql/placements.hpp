// Which table of the target holds each table of the source.
#pragma once

#include "apply/sql/database.hpp"

namespace trnkit {

struct Placement {
  TableName name;
  TableName wanted;      // differs from `name` while another table has that
  bool made = false;     // by this task, which then looks after its indexes too
  bool shared = false;   // it held rows that were kept
  std::string identity;  // the name of its identity column, if any
};

class Placements {
 public:
  static constexpr const char* kKind = "sql";

  Placements(const Dialect& dialect, const Ledger& ledger);
  static Placement parse(std::string_view entry);

  const std::map<ObjectId, Placement>& all() const { return placements_; }
  const Placement* find(ObjectId table) const;

  // Throws Error if the task has no such table.
  const Placement& of(const Table& table) const;

  // A place for a table, under a name that the target cannot take for another's.
  Placement choose(const Table& table) const;
  bool is_free(const TableName& name, ObjectId but_for) const;

  // These give the updates for the ledger.
  Ledger set(ObjectId table, Placement placement);
  Ledger erase(ObjectId table);

 private:
  const Dialect& dialect_;
  std::map<ObjectId, Placement> placements_;
  std::map<TableName, ObjectId> owners_;  // by folded name
};

}  // namespace trnkit
